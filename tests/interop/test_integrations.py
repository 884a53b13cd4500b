"""The example integrations, and JupiterOne's own command line."""

import json
import os
import subprocess
import sys
import urllib.request
from collections import Counter

import pytest
from conftest import ROOT, outside

PAGING = {
    "link": "link",
    "cursor": "cursor, next: next_cursor",
    "offset": "offset, total: total",
    "page": "page, totalPages: total_pages",
    "none": "none",
}


@pytest.fixture
def acme(spawn):
    return lambda *flags: spawn(sys.executable, outside("ACME_API"), "--token", "secret", "--page-size", "7", *flags)


def run(server, api, file="examples/acme.yaml"):
    return server.cli("run", file, "--create-layer", "--json", ACME_BASE_URL=api, ACME_TOKEN="secret")


def assert_equals_api(server, api):
    expected, cis = json.load(urllib.request.urlopen(f"{api}/_expected")), server.cis()
    assert Counter(ci["_type"] for ci in cis) == expected["entities"]
    assert Counter(predicate for ci in cis for predicate in ci["->"]) == expected["relationships"]


@pytest.mark.parametrize("style", PAGING)
def test_the_layer_equals_the_api_despite_faults(server, acme, tmp_path, style):
    file = tmp_path / "acme.yaml"
    file.write_text((ROOT / "examples/acme.yaml").read_text().replace("style: link", f"style: {PAGING[style]}"))
    api = acme("--paging", style, "--rate-limit-every", "5", "--retry-after", "0", "--flaky-every", "7")
    assert [run(server, api, file).returncode for _ in range(2)] == [0, 0]
    assert_equals_api(server, api)
    assert server.count("changesets") == 1
    [issue] = server.issues()
    assert "user-1" in issue and "device-missing" in issue


def test_a_new_generation_changes_only_what_differs(server, acme):
    run(server, acme())
    before, api = {ci["_key"]: ci for ci in server.cis()}, acme("--generation", "1")
    counts = json.loads(run(server, api).stdout)["report"]["counts"]
    assert_equals_api(server, api)
    after = {ci["_key"]: ci for ci in server.cis()}
    assert counts["cisCreated"] == len(after.keys() - before.keys()) > 0
    differing = [
        name for key in after.keys() & before.keys() for name in after[key] if after[key][name] != before[key][name]
    ]
    assert counts["attributesChanged"] == len([name for name in differing if name != "->"]) > 0


@pytest.mark.parametrize(
    ("path", "step", "kept", "under"),
    [
        ("/groups", "fetch-groups", "acme_group", ""),
        ("/devices/device-3/*", "fetch-device-applications", "acme_device_application", "device-3/"),
    ],
)
def test_a_failure_loses_nothing(server, acme, path, step, kept, under):
    def keys(kind):
        return {ci["_key"] for ci in server.cis() if ci["_type"] == kind}

    run(server, acme())
    before, users, api = keys(kept), keys("acme_user"), acme("--generation", "1", "--fail", path)
    assert run(server, api).returncode == 2
    assert keys(kept) >= {key for key in before if key.startswith(under)} > set()
    assert keys("acme_user") != users
    assert any(step in issue and api + path.rstrip("*") in issue for issue in server.issues())
    api = acme("--generation", "1")
    assert run(server, api).returncode == 0
    assert_equals_api(server, api)
    assert len(server.issues()) == 1


def test_a_jupiterone_integration_runs_unchanged(server, acme):
    def j1(api, *arguments):
        variables = {
            "ACME_BASE_URL": api,
            "ACME_TOKEN": "secret",
            "JUPITERONE_API_KEY": "any",
            "JUPITERONE_ACCOUNT": "any",
        }
        command = ["node_modules/.bin/j1-integration", *arguments, "--api-base-url", server.url]
        subprocess.run(
            command, cwd=outside("ACME_JUPITERONE"), env=os.environ | variables, check=True, capture_output=True
        )

    server.query('mutation { upsertLayer(input: { id: "acme" }) { id } }')
    api = acme()
    j1(api, "run", "-i", "acme")
    assert_equals_api(server, api)
    j1(api, "run", "--source", "api", "--scope", "acme")
    j1(api, "sync", "-i", "acme")
    j1(acme("--fail", "/groups"), "run", "-i", "acme")
    assert (server.count("changesets"), server.count("ingestRuns")) == (1, 4)
    assert any("Fetch Groups" in issue for issue in server.issues()), server.issues()


RULES = """
const sdk = require("@jupiterone/integration-sdk-core");
async function executionHandler({ jobState }) {
  const [from, to] = await jobState.addEntities(
    ["web", "db"].map((name) => ({ _key: name, _type: "group", _class: ["Firewall"], displayName: name })),
  );
  for (const port of [22, 5432]) {
    const properties = { _key: `rule-${port}`, fromPort: port, protocol: "tcp" };
    await jobState.addRelationship(sdk.createDirectRelationship({ _class: "ALLOWS", from, to, properties }));
  }
}
const entities = [{ resourceName: "Group", _type: "group", _class: ["Firewall"] }];
const relationships = [{ _type: "group_allows_group", sourceType: "group", _class: "ALLOWS", targetType: "group" }];
exports.invocationConfig = {
  integrationSteps: [{ id: "rules", name: "Rules", entities, relationships, executionHandler }],
};
"""


def test_two_rules_of_a_jupiterone_integration_keep_their_ports(server, tmp_path):
    folder = tmp_path / "rules"
    (folder / "src").mkdir(parents=True)
    (folder / "src/index.js").write_text(RULES)
    (folder / "node_modules").symlink_to(outside("ACME_JUPITERONE") / "node_modules")
    server.query('mutation { upsertLayer(input: { id: "rules" }) { id } }')
    command = ["node_modules/.bin/j1-integration", "run", "-i", "rules", "--api-base-url", server.url]
    variables = {"JUPITERONE_API_KEY": "any", "JUPITERONE_ACCOUNT": "any"}
    for _ in range(2):
        subprocess.run(command, cwd=folder, env=os.environ | variables, check=True, capture_output=True)

    lines = [json.loads(line) for line in server.cli("export", "view").stdout.splitlines()]
    rules = {relation["key"]: relation["attributes"] for line in lines for relation in line["relations"]}
    assert rules == {f"rule-{port}": {"fromPort": port, "protocol": "tcp"} for port in [22, 5432]}
    assert (server.count("changesets"), server.issues()) == (1, [])
