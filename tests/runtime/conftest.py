from tests.support.engines import (
    engine,  # noqa: F401
    stack_of,  # noqa: F401
)
