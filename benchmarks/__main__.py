"""`python -m benchmarks [NAME ...]` runs `main()` of each named module of this folder, or of all."""

import importlib
import pkgutil
import sys

import benchmarks

names = [
    module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name not in ("__main__", "measure")
]
for name in sys.argv[1:] or names:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
    module.main()
