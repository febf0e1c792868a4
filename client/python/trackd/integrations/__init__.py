"""Loggers and callbacks for frameworks. Import them as `trackd.lightning` and so on."""
