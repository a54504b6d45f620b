local server = require('torchmedic.server')

local namespaces = {}

---@type vim.lsp.Config
return {
  cmd = server.spawn,
  -- The server ignores text files that are not logs.
  filetypes = { 'python', 'log', 'text', 'markdown' },
  root_dir = function(buffer, start)
    if not server.can_start(buffer) then
      return
    end
    if require('torchmedic.large_logs').is_large(buffer) then
      require('torchmedic.large_logs').watch(buffer)
    else
      start(server.project_of(buffer))
    end
  end,
  -- One server takes every project, since a terminal belongs to none.
  reuse_client = function(client, config)
    return client.name == config.name and not client:is_stopped()
  end,
  on_attach = server.add_project,
  -- Neovim clears only the attached buffers, but source files are marked before they are opened.
  on_init = function(client)
    namespaces[client.id] = vim.lsp.diagnostic.get_namespace(client.id)
  end,
  on_exit = vim.schedule_wrap(function(_, _, client_id)
    if namespaces[client_id] then
      vim.diagnostic.reset(namespaces[client_id])
    end
  end),
  before_init = function(parameters, config)
    parameters.initializationOptions = {
      torchmedic = vim.tbl_get(config, 'settings', 'torchmedic') or vim.empty_dict(),
      client = { notifications = true, counts_once = true, shows_threads = true },
    }
  end,
  handlers = {
    ['window/showMessage'] = function(problem, message, context)
      if message.type == vim.lsp.protocol.MessageType.Error then
        return require('torchmedic.status').announce(message.message)
      end
      return vim.lsp.handlers['window/showMessage'](problem, message, context)
    end,
    ['torchmedic/status'] = function(_, status)
      require('torchmedic.status').update(status)
    end,
    ['torchmedic/showThread'] = function(_, thread)
      require('torchmedic.thread').show(thread.markdown)
    end,
    ['torchmedic/streamFindings'] = function(_, stream)
      require('torchmedic.terminal').show_findings(stream.id, stream.findings)
    end,
  },
}
