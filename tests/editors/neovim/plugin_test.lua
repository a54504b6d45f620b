-- The plugin, used as a person would use it. Neovim starts in an empty project, with only the
-- repository's root on its runtime path, as a plugin manager leaves it.
local t = dofile(vim.fs.dirname(debug.getinfo(1, 'S').source:sub(2)) .. '/support.lua')

local message = 'RuntimeError: mat1 and mat2 shapes cannot be multiplied (64x512 and 784x10)'
local guilty_line = 'raise RuntimeError'
local advice = 'Fix:'

vim.o.columns, vim.o.lines = 200, 40

local function status_says(text)
  t.until_(('the status %q'):format(text), function()
    return require('torchmedic').status() == text
  end)
end

local function install(program)
  vim.fn.mkdir(vim.fs.dirname(program), 'p')
  assert(vim.uv.fs_symlink(vim.env.TORCHMEDIC, program))
end

t.scenario('a missing program is reported once, and a committed one is not run', function()
  t.write('venv/bin/torchmedic', '#!/bin/sh\ntouch ran\n')
  vim.fn.setfperm('venv/bin/torchmedic', 'rwxr-xr-x')
  t.equal(vim.system({ 'sh', '-c', 'git init -q && git add venv' }):wait().code, 0)
  t.script('first.py')
  t.script('second.py')
  t.equal(#t.notifications, 1)
  assert(t.notifications[1]:find('no torchmedic program'))
  assert(not vim.uv.fs_stat('ran'))
end)

t.scenario("a log gets a diagnostic and a hover, from the virtual environment's program", function()
  install('.venv/bin/torchmedic')
  t.script('logged.py')
  t.write('slurm-1.out', t.failure_of('logged.py'))
  vim.cmd.edit('slurm-1.out')
  t.equal(vim.bo.filetype, 'log')
  t.hover_says(t.underlined(0, message), advice)
  status_says('torchmedic: 1 failure')
end)

t.scenario('an error appended to an unopened log marks the source line, until cleared', function()
  t.write('runs/unopened.log', 'epoch 1\n')
  local source = t.script('watched.py')
  t.write('runs/unopened.log', t.failure_of('watched.py'), 'a')
  t.hover_says(t.underlined(source, guilty_line), advice)
  vim.cmd('Torchmedic clear')
  t.marks_clear(source)
end)

t.scenario('a failing command in a shell marks the source line, and a good rerun clears it', function()
  local source = t.script('typed.py')
  local terminal, run = t.shell(100)
  run('python3 typed.py 512')
  local mark = t.underlined(source, guilty_line)
  t.equal(vim.api.nvim_get_current_buf(), terminal)
  t.hover_says(mark, advice)
  t.hover_says(t.underlined(terminal, message), advice)
  run('python3 typed.py 784')
  t.marks_clear(source)
  status_says('')
end)

t.scenario(':terminal COMMAND marks the source line, and a good rerun clears it', function()
  local source = t.script('direct.py')
  vim.cmd('split | terminal python3 direct.py 512')
  t.underlined(source, guilty_line)
  vim.cmd('split | terminal python3 direct.py 784')
  t.marks_clear(source)
end)

t.scenario('wrapped rows are joined, through resizing', function()
  local source = t.script('wrapped.py')
  local terminal, run = t.shell(31)
  run('python3 wrapped.py 512')
  t.underlined(source, guilty_line)
  for _, width in ipairs({ 31, 120, 47 }) do
    vim.cmd('vertical resize ' .. width .. ' | redraw')
    t.until_('the rows to reflow at ' .. width, function()
      local mark = t.underlined(terminal, message)
      return mark.end_lnum - mark.lnum + 1 == math.ceil(#message / width)
    end)
    t.equal(t.underlined(terminal, message).message, message)
    t.underlined(source, guilty_line)
  end
end)

t.scenario('rows are read back as the lines that were printed', function()
  local function check(lines, narrowed_to)
    vim.cmd('vertical 20new')
    local buffer = vim.api.nvim_get_current_buf()
    local printed = table.concat(lines, '\n') .. '\nend\n'
    vim.api.nvim_chan_send(vim.api.nvim_open_term(buffer, {}), printed)
    t.shows(buffer, 'end')
    local screen = require('torchmedic.screen').new(buffer)
    t.equal(select(2, screen:read()), printed)
    if narrowed_to then
      local rows = vim.api.nvim_buf_line_count(buffer)
      vim.cmd('vertical resize ' .. narrowed_to .. ' | redraw')
      t.until_('the rows to reflow', function()
        return vim.api.nvim_buf_line_count(buffer) > rows
      end)
      t.equal(select(2, screen:read()), printed)
    end
    vim.cmd('bwipeout!')
  end
  check({ 'a space at the edge is kept' })
  check({ 'a wide character at张量 the edge' })
  check({ '╰' .. ('─'):rep(18) .. '╯', ('='):rep(20), 'frames end there' })
  check(vim.split(('cut by narrowing'):rep(60, '\n'), '\n'), 14)
end)

t.scenario('the underline follows scrollback, and leaves with its line', function()
  local source = t.script('scrolled.py')
  local terminal, run = t.shell(100)
  vim.bo.scrollback = 600
  run('seq 1000; python3 scrolled.py 512; read; seq 7000 7450; read; seq 8000 9000; read')
  t.underlined(terminal, message)
  run('')
  t.shows(terminal, '7450')
  t.hover_says(t.underlined(terminal, message), advice)
  run('')
  t.shows(terminal, '9000')
  t.marks_clear(terminal)
  t.underlined(source, guilty_line)
end)

t.scenario('failures go to the quickfix list, which stays current', function()
  local source = t.script('listed.py')
  local _, run = t.shell(100)
  run('python3 listed.py 512')
  t.underlined(source, guilty_line)
  status_says('torchmedic: 1 failure')
  vim.cmd('Torchmedic failures')
  local item = vim.fn.getqflist()[1]
  t.equal({ item.bufnr, item.lnum, item.text }, { source, 8, message })
  run('python3 listed.py 784')
  t.until_('an empty list', function()
    return #vim.fn.getqflist() == 0
  end)
end)

t.scenario('a mark outlasts help and an undone edit, and a dismissal outlasts a restart', function()
  local source = t.script('kept.py')
  t.write('slurm-2.out', t.failure_of('kept.py'))
  t.underlined(source, guilty_line)
  t.until_('a notification', function()
    return (t.notifications[#t.notifications] or ''):find('slurm-2.out:', 1, true)
  end)
  vim.cmd('split | terminal python3 kept.py --help > /dev/null 2>&1; echo over')
  t.shows(0, 'over')
  vim.api.nvim_buf_set_text(source, 7, 8, 7, 8, { 'x' })
  t.marks_clear(source)
  vim.api.nvim_buf_set_text(source, 7, 8, 7, 9, { '' })
  t.underlined(source, guilty_line)

  vim.ui.select = function(failures, _, choose)
    choose(failures[1])
  end
  status_says('torchmedic: 1 failure')
  vim.cmd('Torchmedic dismiss')
  t.marks_clear(source)
  vim.cmd('Torchmedic restart')
  vim.cmd.edit('slurm-2.out')
  t.write('other.log', 'IndexError: Target 7 is out of bounds.\n')
  t.until_('both logs to be read', function()
    return (require('torchmedic.status').current() or {}).logs == 2
  end)
  status_says('torchmedic: 1 failure')
  t.equal(vim.diagnostic.get(source), {})
  vim.cmd('Torchmedic restore')
  t.underlined(source, guilty_line)
end)

t.scenario('many failed jobs are one problem, which a mend and a good job end', function()
  local source = t.script('mended.py')
  t.write('slurm-11.out', 'on ash\n' .. t.failure_of('mended.py'))
  t.write('slurm-12.out', 'on birch\n' .. t.failure_of('mended.py'))
  t.until_('one mark for both', function()
    local marks = vim.diagnostic.get(nil, { severity = 'ERROR' })
    return #marks == 1 and marks[1].message:find('Seen 2 times')
  end)
  vim.api.nvim_buf_set_lines(source, -1, -1, false, { 'print("mended")' })
  vim.cmd('silent write')
  t.underlined(source, guilty_line, 'HINT')
  t.write('slurm-13.out', 'on cedar\nfinished\n')
  t.until_('no mark at all', function()
    return #vim.diagnostic.get(source) == 0
  end)
  status_says('')
end)

t.scenario('a restart keeps buffers and terminals watched', function()
  local source = t.script('restarted.py')
  local _, run = t.shell(100)
  assert(vim.uv.fs_copyfile('restarted.py', 'unopened.py'))
  t.write('stale.log', t.failure_of('unopened.py'))
  local unopened = vim.fn.bufadd('unopened.py')
  t.until_('a mark in the unopened file', function()
    return #vim.diagnostic.get(unopened) > 0
  end)

  local before = vim.lsp.get_clients()[1].id
  vim.cmd('Torchmedic restart')
  os.remove('stale.log')
  t.marks_clear(unopened)
  run('python3 restarted.py 512')
  t.hover_says(t.underlined(source, guilty_line), advice)
  assert(vim.lsp.get_clients({ bufnr = source })[1].id ~= before)
end)

t.scenario('a log over 50 MB is read from disk', function()
  t.script('large.py')
  t.write('large.log', (('step 1 loss 0.693 '):rep(20) .. '\n'):rep(160000) .. t.failure_of('large.py'))
  vim.cmd.edit('large.log')
  t.hover_says(t.underlined(vim.api.nvim_get_current_buf(), message), advice)
  t.equal(vim.lsp.get_clients({ bufnr = 0 }), {})
end)

t.scenario('a check has a quick fix', function()
  t.write('dropped.py', "import torch\n\nbatch = torch.ones(3)\nbatch.to('cuda')\nprint(batch)\n")
  vim.cmd.edit('dropped.py')
  local warning = t.underlined(0, 'batch.to(', 'WARN')
  vim.api.nvim_win_set_cursor(0, { warning.lnum + 1, warning.col })
  vim.lsp.buf.code_action({
    apply = true,
    filter = function(action)
      return vim.startswith(action.title, 'Assign the result')
    end,
  })
  t.shows(0, "batch = batch.to('cuda')")
end)

t.scenario('lines, a register and a search each lead to a card', function()
  vim.api.nvim_buf_set_lines(0, 0, -1, false, { 'unrelated', message })
  vim.cmd('2Torchmedic explain')
  t.float_says('784')
  vim.cmd('2yank | Torchmedic explain')
  t.float_says('784')
  vim.ui.select = function(results, _, choose)
    choose(vim.iter(results):find(function(result)
      return result.id == 'cuda-out-of-memory'
    end))
  end
  vim.cmd('Torchmedic search CUDA out of memory')
  t.float_says('batch size')
end)

t.scenario('doctor examines an environment', function()
  local site = 'old-environment/lib/python3.11/site-packages/'
  t.write('old-environment/pyvenv.cfg', 'version = 3.11.7\n')
  t.write(site .. 'torch/version.py', "__version__ = '2.2.2+cpu'\n")
  t.write(site .. 'numpy-2.1.3.dist-info/METADATA', '')
  vim.cmd('Torchmedic doctor old-environment')
  t.float_says('go back to NumPy 1')
end)

t.scenario('sync is offered once, and goes to the forum that is set', function()
  local offers = vim.tbl_filter(function(text)
    return text:find(':Torchmedic sync') ~= nil
  end, t.notifications)
  t.equal(#offers, 1)

  local forum, asked = assert(vim.uv.new_tcp()), false
  assert(forum:bind('127.0.0.1', 0))
  forum:listen(8, function()
    local connection = assert(vim.uv.new_tcp())
    forum:accept(connection)
    connection:write('HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n')
    asked = true
  end)
  local address = 'http://127.0.0.1:' .. forum:getsockname().port
  -- Set twice, so that no fault in passing a setting can send this test to the real forum.
  t.write('torchmedic.toml', ('forum = "%s"\n'):format(address))
  vim.lsp.config('torchmedic', { settings = { torchmedic = { forum = address } } })
  vim.cmd('Torchmedic restart')
  t.equal(require('torchmedic.server').client().root_dir, vim.fn.getcwd())
  vim.cmd('Torchmedic sync')
  t.until_('a request to the loopback forum', function()
    return asked
  end)
  vim.cmd('Torchmedic cancel')
end)

t.scenario(':checkhealth and :help work', function()
  t.until_('a status', require('torchmedic.status').current)
  vim.cmd.checkhealth('torchmedic')
  t.shows(0, '.venv/bin/torchmedic')
  t.shows(0, 'watching')
  assert(not t.text_of(0):find('ERROR'))

  -- Plugin managers make tags only for a doc folder at the root, so ours are committed.
  vim.cmd.help('torchmedic-binary')
  local help = vim.api.nvim_buf_get_name(0)
  t.write('doc/torchmedic.txt', table.concat(vim.fn.readfile(help), '\n'))
  vim.cmd.helptags('doc')
  t.equal(vim.fn.readfile(vim.fs.dirname(help) .. '/tags'), vim.fn.readfile('doc/tags'))
end)

vim.cmd(t.failed == 0 and 'qall!' or 'cquit')
