-- Shows a forum thread in a window of its own, from which its code can be yanked.
local M = {}

local last_buffer

local function new_buffer(markdown)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(markdown, '\n'))
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].modeline = false
  vim.bo[buffer].bufhidden = 'wipe'
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer, desc = 'Close the thread' })
  return buffer
end

--- Takes the last thread's window if that is still open.
---@param markdown string
function M.show(markdown)
  local window = last_buffer and vim.fn.bufwinid(last_buffer) or -1
  local buffer = new_buffer(markdown)
  if window == -1 then
    local side = vim.o.columns >= 160 and 'right' or 'below'
    window = vim.api.nvim_open_win(buffer, true, { split = side, win = -1 })
  else
    vim.api.nvim_win_set_buf(window, buffer)
    vim.api.nvim_set_current_win(window)
  end
  vim.bo[buffer].filetype = 'markdown'
  vim.wo[window][0].wrap = true
  vim.wo[window][0].linebreak = true
  last_buffer = buffer
end

return M
