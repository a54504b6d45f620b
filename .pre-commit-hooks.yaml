- id: torchmedic
  name: torchmedic check
  description: Finds mistakes in PyTorch code that raise no error
  entry: torchmedic check
  language: python
  types_or: [python, jupyter]
  # One process reads the project once, and a fix may be in another file than its finding.
  require_serial: true
  # Warnings do not fail the hook, and would otherwise not be shown.
  verbose: true
