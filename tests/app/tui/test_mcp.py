import json
import os
import signal
import sys

from tests.support import mcp_server
from tests.support.core import configure, until
from tests.support.screen import running
from tests.support.server import reply, tool_call, tool_reply
from tests.support.validity import results


async def test_a_server_is_listed_asked_for_and_stopped_with_escape(home, server, tmp_path):
    sample = f"command = {json.dumps(sys.executable)}\nargs = [{json.dumps(mcp_server.__file__)}]"
    configure(home, server, f"[mcp.sample]\n{sample}\n[mcp.absent]\ncommand = 'no-such-program'")
    mark = tmp_path / "mark"
    hang, echo = tool_call("sample__hang", mark=str(mark)), tool_call("sample__echo", text="hi")
    server.queue(tool_reply(hang), tool_reply(echo), reply("It said hi."))
    async with running(folder=tmp_path, size=(140, 40)) as ui:
        await ui.enter("/mcp")
        await ui.sees("Tools are off")
        await ui.do("/tools read")
        await ui.sees("The MCP server absent did not start")
        await ui.enter("/mcp")
        await ui.sees("ready · 6 tools", "sample__echo", "Says it again.", "failed · 0 tools")
        await ui.press("escape")

        await ui.enter("Wait")
        await ui.sees("Call this tool?", "hang, of the MCP server sample", '"mark": "/')
        await until(lambda: ui.app.screen.is_ready)
        await ui.press("a")
        await until(mark.exists)
        await ui.press("escape")
        await ui.sees("The run stopped")
        await ui.enter("Say hi")
        await ui.sees("sample__echo hi · 1 line", "It said hi.")
        await ui.enter("/rewind m1")
        await ui.sees("What these changed cannot be undone", "sample__hang", "sample__echo hi · m")
        await ui.press("escape")
        os.kill(int(mark.read_text()), signal.SIGKILL)
        await until(lambda: ui.main.session.services.servers.named["sample"].problem)
        await ui.enter("/mcp")
        await ui.sees("MCP server sample stopped", "failed · 6 tools")
    stopped, said = results(server.requests[-1])
    assert "was stopped" in stopped and said == "hi"
