-- :Torchmedic and its subcommands.
local card = require('torchmedic.card')
local server = require('torchmedic.server')

local M = {}

local function request(method, parameters, on_result)
  server.when_ready(function(client)
    client:request(method, parameters, function(problem, result)
      if problem then
        vim.notify('torchmedic: ' .. problem.message, vim.log.levels.ERROR)
      elseif on_result then
        on_result(result)
      end
    end)
  end)
end

local function execute(command, arguments)
  request('workspace/executeCommand', { command = 'torchmedic.' .. command, arguments = arguments })
end

local function show(subject)
  request('torchmedic/explain', subject, function(result)
    card.float(result.markdown, result.explained)
  end)
end

local function choose_result(found)
  local results = vim.list_extend(found.cards, found.threads)
  if #results == 0 then
    return vim.notify('torchmedic: no card or stored thread for that')
  end
  vim.ui.select(results, {
    prompt = 'torchmedic',
    format_item = function(result)
      return ('%s (%s)'):format(result.title, result.id or result.solved == true and 'solved' or 'thread')
    end,
  }, function(result)
    if result and result.url then
      execute('showAnswer', { { result.url } })
    elseif result then
      show({ card = result.id })
    end
  end)
end

local subcommands = {}

function subcommands.failures()
  require('torchmedic.status').open_quickfix()
end

function subcommands.explain(words, call)
  if words ~= '' then
    show(words:find('^[%l%d-]+$') and { card = words } or { text = words })
  elseif call.range > 0 then
    show({ text = table.concat(vim.fn.getline(call.line1, call.line2), '\n') })
  else
    show({ text = vim.fn.getreg(vim.fn.has('clipboard') == 1 and '+' or '"') })
  end
end

function subcommands.search(words)
  local query = words ~= '' and words or vim.fn.input('Search cards and forum threads: ')
  if query ~= '' then
    request('torchmedic/search', { query = query }, choose_result)
  end
end

function subcommands.answer(words)
  execute('showAnswer', words ~= '' and { { words } } or nil)
end

function subcommands.doctor(folder)
  -- The environment may have been activated since the server started.
  local environment = folder ~= '' and vim.fs.abspath(folder) or vim.env.VIRTUAL_ENV
  request('torchmedic/doctor', { environment = environment, project = vim.fn.getcwd() }, function(result)
    card.float(result.markdown)
  end)
end

function subcommands.sync()
  execute('sync')
end

function subcommands.cancel()
  execute('cancelSync')
end

function subcommands.clear()
  execute('clear')
end

function subcommands.dismiss()
  local failures = (require('torchmedic.status').current() or {}).failures or {}
  if #failures == 0 then
    return vim.notify('torchmedic: no failures')
  end
  vim.ui.select(failures, {
    prompt = 'Dismiss',
    format_item = function(failure)
      return failure.message
    end,
  }, function(failure)
    if failure then
      execute('dismiss', { failure.id })
    end
  end)
end

function subcommands.restore()
  execute('restore')
end

function subcommands.restart()
  server.restart()
  require('torchmedic.terminal').resend()
end

---@param call table the argument of a user command's callback
function M.run(call)
  local name, words = call.args:match('^(%S*)%s*(.*)')
  local subcommand = subcommands[name ~= '' and name or call.range > 0 and 'explain' or 'failures']
  if not subcommand then
    local problem = ('torchmedic: no command %q; try %s'):format(name, table.concat(M.complete('', ''), ', '))
    return vim.notify(problem, vim.log.levels.ERROR)
  end
  subcommand(words, call)
end

---@return string[]
function M.complete(start, line)
  local names = line:find('Torchmedic%s+%S+%s') and {} or vim.tbl_keys(subcommands)
  table.sort(names)
  return vim.tbl_filter(function(name)
    return vim.startswith(name, start)
  end, names)
end

return M
