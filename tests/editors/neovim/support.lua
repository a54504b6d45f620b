-- Runs scenarios in this Neovim, and prints one line for each, as TAP does.
local M = {}

--- Generous, because a loaded two-core machine is slow. A passing test never waits it out.
local patience = tonumber(vim.env.PATIENCE_SECONDS or 120) * 1000
local fixtures = vim.fs.normalize(debug.getinfo(1, 'S').source:sub(2) .. '/../../fixtures')

M.fixtures = fixtures
M.failed = 0
M.notifications = {}
vim.notify = function(text)
  table.insert(M.notifications, text)
end

function M.until_(what, attempt)
  local result
  local function succeeds()
    result = attempt()
    return result and true or false
  end
  assert(vim.wait(patience, succeeds, 20), 'timed out waiting for ' .. what)
  return result
end

function M.equal(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(('expected %s, got %s'):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

function M.write(name, text, mode)
  vim.fn.mkdir(vim.fs.dirname(name), 'p')
  local file = assert(io.open(name, mode or 'w'))
  file:write(text)
  file:close()
end

--- Opens a copy of the failing script, and gives its buffer.
function M.script(name)
  assert(vim.uv.fs_copyfile(fixtures .. '/train.py', name))
  vim.cmd.edit(name)
  return vim.api.nvim_get_current_buf()
end

--- What a failing run of a script prints.
function M.failure_of(name)
  return vim.system({ 'python3', name, '512' }):wait().stderr
end

--- Opens a shell in a new window, and gives its buffer and a function that types a command into it.
function M.shell(width)
  vim.cmd(('vertical %dnew'):format(width))
  vim.fn.jobstart({ 'bash', '--norc' }, { term = true, env = { PS1 = 'me@box:~/project$ ' } })
  local buffer = vim.api.nvim_get_current_buf()
  M.shows(buffer, 'me@box')
  return buffer, function(command)
    vim.fn.chansend(vim.bo[buffer].channel, command .. '\n')
  end
end

function M.text_of(buffer, first, last)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, first or 0, last and last + 1 or -1, false))
end

function M.shows(buffer, text)
  M.until_(text .. ' in the buffer', function()
    return M.text_of(buffer):find(text, 1, true)
  end)
end

--- Waits until a diagnostic covers `text`, and gives it.
function M.underlined(buffer, text, severity)
  return M.until_('an underline below ' .. text, function()
    return vim.iter(vim.diagnostic.get(buffer, { severity = severity or 'ERROR' })):find(function(diagnostic)
      return M.text_of(buffer, diagnostic.lnum, diagnostic.end_lnum):find(text, 1, true) ~= nil
    end)
  end)
end

function M.marks_clear(buffer)
  M.until_('the marks to clear', function()
    return #vim.diagnostic.get(buffer, { severity = 'ERROR' }) == 0
  end)
end

--- Waits for a floating window that says `text`, and closes it.
function M.float_says(text)
  local window = M.until_('a card that says ' .. text, function()
    return vim.iter(vim.api.nvim_list_wins()):find(function(window)
      return vim.api.nvim_win_get_config(window).relative ~= ''
        and M.text_of(vim.api.nvim_win_get_buf(window)):find(text, 1, true) ~= nil
    end)
  end)
  assert(window ~= vim.api.nvim_get_current_win(), 'the card took the focus')
  vim.api.nvim_win_close(window, true)
end

--- Presses K on a diagnostic.
function M.hover_says(diagnostic, text)
  vim.api.nvim_set_current_win(vim.fn.bufwinid(diagnostic.bufnr))
  vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
  vim.cmd.normal('K')
  M.float_says(text)
end

function M.scenario(name, body)
  local passed, problem = xpcall(body, debug.traceback)
  local version = vim.version()
  io.write(passed and 'ok' or 'not ok', (' - Neovim %d.%d: %s\n'):format(version.major, version.minor, name))
  if not passed then
    M.failed = M.failed + 1
    io.write(problem, '\n', vim.inspect(M.notifications), '\n')
    io.write(table.concat(vim.api.nvim_buf_get_lines(0, -12, -1, false), '\n'), '\n')
  end
  io.flush()
  vim.cmd('silent! %bwipeout!')
  for _, log in ipairs(vim.fn.glob('**/*.{log,out}', false, true)) do
    os.remove(log)
  end
end

return M
