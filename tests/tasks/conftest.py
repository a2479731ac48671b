from tests.data.conftest import data_root  # noqa: F401
