-- From an empty data folder and a failed run to the accepted answer's code, with a forum on loopback.
local t = dofile(vim.fs.dirname(debug.getinfo(1, 'S').source:sub(2)) .. '/support.lua')

local requests_file = vim.env.HOME .. '/requests'
local code = 'if features < 784:\n    head = nn.LazyLinear(10)\n'

vim.o.columns, vim.o.lines = 200, 40
vim.g.torchmedic_path = vim.env.TORCHMEDIC

local forum = vim.system({ 'python3', t.fixtures .. '/forum.py', requests_file }, {
  stdout = function(_, text)
    vim.schedule(function()
      vim.env.TORCHMEDIC_MIRROR = text and vim.trim(text) or vim.env.TORCHMEDIC_MIRROR
    end)
  end,
})
local address = t.until_('the forum', function()
  return vim.env.TORCHMEDIC_MIRROR
end)

-- The user, who agrees only to a question that names the loopback forum.
local requests_before_consents = {}
vim.ui.select = function(items, options, choose)
  local wanted = options.kind == 'codeaction' and "Show the forum's answer" or 'My linear layer'
  if options.prompt:find(address, 1, true) then
    table.insert(requests_before_consents, #vim.fn.readfile(requests_file))
    wanted = 'This Once'
  end
  local chosen = vim.iter(items):find(function(item)
    return options.format_item(item):find(wanted, 1, true) ~= nil
  end)
  vim.schedule(function()
    choose(chosen)
  end)
end

local function answer_is_on_screen()
  t.shows(0, 'Accepted answer by helper in 2021')
  t.shows(0, 'https://discuss.pytorch.org/t/')
  t.shows(0, 'Why does it fail?')
  assert(vim.fn.search('^if features') > 0 and vim.fn.line('w0') == 1)
  vim.cmd('silent normal! 2yy')
  t.equal(vim.fn.getreg('"'), code)
  vim.cmd.normal('q')
end

t.scenario("a failed run leads to the forum's answer, with one consent and no request before it", function()
  local source = t.script('train.py')
  local _, type_in = t.shell(100)
  type_in('python3 train.py 512')
  local mark = t.underlined(source, 'raise RuntimeError')
  vim.api.nvim_set_current_win(vim.fn.bufwinid(source))
  vim.api.nvim_win_set_cursor(0, { mark.lnum + 1, mark.col })
  vim.cmd.normal('gra')
  answer_is_on_screen()
  t.equal(requests_before_consents, { 0 })
  assert(#vim.fn.readfile(requests_file) <= 5)

  forum:kill('sigterm')
  vim.cmd('Torchmedic answer')
  answer_is_on_screen()
  vim.cmd('Torchmedic search linear layer refuses its input')
  answer_is_on_screen()
  t.equal(requests_before_consents, { 0 })
end)

forum:kill('sigterm')
vim.cmd(t.failed == 0 and 'qall!' or 'cquit')
