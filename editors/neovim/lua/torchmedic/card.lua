-- Shows a card's Markdown.
local M = {}

--- Opens the card at the cursor, as a hover does. A second call enters the window.
---@param markdown string?
---@param explained string? the text that the card is for
function M.float(markdown, explained)
  if type(markdown) ~= 'string' then
    return vim.notify('torchmedic: no PyTorch failure here')
  end
  local lines = vim.split(markdown, '\n', { trimempty = true })
  if explained then
    -- Indented code, so that the text stays text.
    lines = vim.list_extend({ '    ' .. explained, '' }, lines)
  end
  vim.lsp.util.open_floating_preview(lines, 'markdown', { focus_id = 'torchmedic', max_width = 100 })
end

--- Gives `K` to a buffer that the server is not attached to, unless the user has a use for it there.
---@param buffer integer
---@param show function
function M.map_key(buffer, show)
  for _, mapping in ipairs(vim.api.nvim_buf_get_keymap(buffer, 'n')) do
    if mapping.lhs == 'K' then
      return
    end
  end
  vim.keymap.set('n', 'K', show, { buffer = buffer, desc = 'Explain this failure' })
end

return M
