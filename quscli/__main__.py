from quscli.cli import app

app(prog_name="quscli")
