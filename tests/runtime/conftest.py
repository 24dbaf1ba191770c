from tests.runtime.engines import engine, stack_of  # noqa: F401
