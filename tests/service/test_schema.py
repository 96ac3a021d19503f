"""Generated requests, valid and not, against the published schema."""

import re
import subprocess
import sys

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_no_server_error_and_no_reply_that_breaks_the_schema(trained, tmp_path):
    with trained.copy(tmp_path / "home").serve() as service:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
        options = ["--checks", CHECKS, "--seed=1", "--max-examples=12", "--phases=examples,coverage,fuzzing"]
        run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert " passed" in run.stdout


def test_operations_and_schemas_have_names_that_a_generated_client_can_use(http):
    schema = http.get("/openapi.json").json()
    operations = [each["operationId"] for path in schema["paths"].values() for each in path.values()]
    assert len(operations) == len({*operations}) > 30
    assert [name for name in operations if not re.fullmatch("[a-z]+(_[a-z]+){0,2}", name)] == []
    assert [name for name in schema["components"]["schemas"] if not name.isalpha()] == []
