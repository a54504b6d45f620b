-- What the server last said it has found: for the status line, the quickfix list and :checkhealth.
local server = require('torchmedic.server')

local M = {}

local latest, quickfix_id

--- The server's `torchmedic/status`, or nil while it is not running.
---@return table?
function M.current()
  return server.client() and latest
end

--- JSON's null arrives as `vim.NIL` in some versions of Neovim.
local function given(value)
  return value ~= vim.NIL and value or nil
end

local function quickfix_item(failure)
  local place = given(failure.location) or given(failure.log)
  local item = place and { filename = vim.uri_to_fname(place.uri), lnum = place.range.start.line + 1 }
    or require('torchmedic.terminal').place_of(failure.stream, failure.message)
    or {}
  item.text = failure.message .. (failure.count > 1 and (' (%d times)'):format(failure.count) or '')
  item.type = failure.severity == 'error' and 'E' or 'W'
  return item
end

local function quickfix_items()
  return vim.tbl_map(quickfix_item, (M.current() or {}).failures or {})
end

--- Says once ever, at the first failure, that the forum's answers can be downloaded.
local function offer_sync()
  local marker = vim.fs.joinpath(vim.fn.stdpath('state'), 'torchmedic-sync-offered')
  if latest.errors > 0 and latest.threads == 0 and not vim.uv.fs_stat(marker) then
    vim.fn.mkdir(vim.fs.dirname(marker), 'p')
    vim.fn.writefile({}, marker)
    vim.notify('Forum: :Torchmedic answer gets one, :Torchmedic sync all (4 hours)')
  end
end

---@param status table
function M.update(status)
  latest = status
  -- Only a list that the user asked for is kept current; theirs is never replaced.
  if quickfix_id and vim.fn.getqflist({ id = quickfix_id }).id == quickfix_id then
    vim.fn.setqflist({}, 'r', { id = quickfix_id, items = quickfix_items() })
  end
  vim.api.nvim_exec_autocmds('User', { pattern = 'TorchmedicStatus', modeline = false })
  vim.cmd('redrawstatus!')
  offer_sync()
end

--- Tells of a background job's failure on one line, since a longer message would wait for a key.
---@param message string
function M.announce(message)
  local pointer = ' (:Torchmedic)'
  local room = vim.v.echospace - #pointer
  vim.notify(vim.fn.strcharpart(message, 0, room) .. pointer, vim.log.levels.WARN)
end

function M.open_quickfix()
  local items = quickfix_items()
  if #items == 0 then
    return vim.notify('torchmedic: no failures')
  end
  local is_ours = vim.fn.getqflist({ id = 0 }).id == quickfix_id
  vim.fn.setqflist({}, is_ours and 'r' or ' ', { title = 'torchmedic', items = items })
  quickfix_id = vim.fn.getqflist({ id = 0 }).id
  vim.cmd('botright copen')
end

return M
