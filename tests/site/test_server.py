from threading import Thread
from urllib.request import ProxyHandler, build_opener

import pytest

from gaslight_eval.errors import GaslightError, format_flag
from gaslight_eval.site.server import create_server


def test_create_server_serves_directory_on_loopback(tmp_path):
    (tmp_path / "index.html").write_bytes(b"home page")
    with create_server(tmp_path, 0) as server:
        Thread(target=server.handle_request).start()
        assert server.server_address[0] == "127.0.0.1"
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{server.server_port}/") as response:
            assert response.read() == b"home page"


def test_create_server_names_port_parameter_if_port_is_in_use(tmp_path):
    with create_server(tmp_path, 0) as server, pytest.raises(GaslightError, match="different port") as error:
        create_server(tmp_path, server.server_port)
    assert "different --port" in error.value.format_message(format_flag)
