"""The connectors against the real programs, all on loopback."""

import json
import os
import shutil
import subprocess
import urllib.request
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest
from conftest import call, free_port, outside, serving, wait_for
from kube import kubernetes

SECRET = "planted-Secret-4711"
REGIONS = ["us-east-1", "eu-west-1"]

INFRASTRUCTURE = """
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
provider "aws" {
  region                      = "us-east-1"
  skip_metadata_api_check     = true
  skip_credentials_validation = true
}
resource "aws_vpc" "main" { cidr_block = "10.7.0.0/16" }
resource "aws_subnet" "app" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.7.1.0/24"
}
resource "aws_security_group" "web" {
  name   = "web"
  vpc_id = aws_vpc.main.id
}
resource "aws_vpc_security_group_ingress_rule" "ssh" {
  security_group_id = aws_security_group.web.id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
}
resource "aws_instance" "node" {
  count                  = 1
  ami                    = "ami-12c6146b"
  instance_type          = "t3.small"
  subnet_id              = aws_subnet.app.id
  vpc_security_group_ids = [aws_security_group.web.id]
  user_data              = "SECRET"
  tags                   = { Name = "node-1", Owner = "ops@example.com" }
}
resource "aws_ebs_volume" "logs" {
  availability_zone = "us-east-1a"
  size              = 10
}
# Its ID is the instance's.
resource "aws_ec2_instance_state" "node" {
  instance_id = aws_instance.node[0].id
  state       = "running"
}
resource "terraform_data" "login" { input = "SECRET" }
output "node_count" { value = 99 }
""".replace("SECRET", SECRET)


@pytest.fixture(scope="module", autouse=True)
def tools():
    """Puts the programs on the PATH, and keeps them from asking anything but loopback."""
    conda = outside("CONDA_TOOLS")
    variables = {"PATH": f"{conda}/bin:{os.environ['PATH']}:/usr/sbin", "AWS_EC2_METADATA_DISABLED": "true"}
    variables |= {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing", "CHECKPOINT_DISABLE": "1"}
    variables |= {"SYFT_CHECK_FOR_APP_UPDATE": "false", "TF_CLI_CONFIG_FILE": os.devnull}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield conda


@pytest.fixture(scope="module")
def cloud(tools, tmp_path_factory):
    """Moto, with what OpenTofu has made in one region, and what the AWS CLI has made in another."""
    folder, port = tmp_path_factory.mktemp("tofu"), free_port()
    endpoint = f"http://127.0.0.1:{port}"
    options = {"cwd": folder, "env": os.environ | {"AWS_ENDPOINT_URL": endpoint}}

    def aws(region, line):
        return json.loads(call("aws", *line.split(), "--region", region, "--output", "json", **options) or "{}")

    with serving(port, "moto_server", "-H", "127.0.0.1", "-p", str(port)):
        (folder / "main.tf").write_text(INFRASTRUCTURE)
        call("tofu", "init", f"-plugin-dir={tools}/plugins", **options)
        call("tofu", "apply", "-auto-approve", "-no-color", **options)
        (folder / "show.json").write_text(call("tofu", "show", "-json", **options))
        by_hand = "--tag-specifications ResourceType=instance,Tags=[{Key=Name,Value=by-hand}]"
        aws(REGIONS[1], f"ec2 run-instances --image-id ami-12c6146b --instance-type t3.micro {by_hand}")
        database = "--db-instance-identifier orders --db-instance-class db.t3.micro --engine postgres"
        aws(REGIONS[1], f"rds create-db-instance {database} --master-username root --master-user-password {SECRET}")
        subnets = [subnet["SubnetId"] for subnet in aws(REGIONS[1], "ec2 describe-subnets")["Subnets"][:2]]
        aws(REGIONS[1], f"elbv2 create-load-balancer --name front --subnets {' '.join(subnets)}")
        aws(REGIONS[0], "s3api create-bucket --bucket example-logs")
        instance = aws(REGIONS[0], "ec2 describe-instances")["Reservations"][0]["Instances"][0]
        inputs = [f"endpoint={endpoint}", *(f"region={region}" for region in REGIONS)]
        yield SimpleNamespace(folder=folder, instance=instance, inputs=inputs)


@pytest.fixture(scope="module")
def cluster(cloud, tmp_path_factory):
    """A kube-apiserver whose one node is the cloud's instance. Gives the variables with which kubectl reaches it."""
    with kubernetes(tmp_path_factory.mktemp("kube")) as cluster:
        kubectl = cluster.kubectl
        kubectl("create", "-f", "-", input=json.dumps(objects_on(cloud.instance)))
        status = {"name": "app", "image": "nginx:1.25", "imageID": "docker.io/library/nginx@sha256:" + "ab" * 32}
        patch = {"status": {"containerStatuses": [status | {"ready": True, "restartCount": 0}]}}
        kubectl("patch", "pod", "web-0", "--subresource=status", "--type=merge", "-p", json.dumps(patch))
        yield cluster


def objects_on(instance):
    def thing(version, kind, name, metadata=None, **rest):
        return {"apiVersion": version, "kind": kind, "metadata": {"name": name} | (metadata or {})} | rest

    node, labels = instance["PrivateDnsName"], {"labels": {"app": "web"}}
    pod = {"containers": [{"name": "app", "image": "nginx:1.25", "env": [{"name": "KEY", "value": SECRET}]}]}
    owner = {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web", "uid": "1"}]}
    controller = {"selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": labels, "spec": pod}}
    endpoints = [{"addresses": ["10.9.0.5"], "targetRef": {"kind": "Pod", "name": "web-0"}}]
    of_service = {"labels": {"kubernetes.io/service-name": "front"}}
    items = [
        thing("v1", "Node", node, spec={"providerID": f"aws:///us-east-1a/{instance['InstanceId']}"}),
        thing("apps/v1", "StatefulSet", "web", spec=controller),
        thing("v1", "Pod", "web-0", labels | owner, spec=pod | {"nodeName": node}),
        thing("v1", "Service", "front", spec={"ports": [{"port": 80}]}),
        thing("discovery.k8s.io/v1", "EndpointSlice", "front-1", of_service, addressType="IPv4", endpoints=endpoints),
        thing("v1", "Secret", "login", stringData={"key": SECRET}),
    ]
    return {"apiVersion": "v1", "kind": "List", "items": items}


def write_facts(instance, folder):
    """What Ansible would gather on the instance, which moto does not run."""
    name = instance["PrivateDnsName"]
    facts = {"fqdn": name, "hostname": name.split(".")[0], "interfaces": ["ens5"], "distribution": "Debian"}
    facts["ens5"] = {"macaddress": instance["NetworkInterfaces"][0]["MacAddress"]}
    (folder / "node").write_text(json.dumps({f"ansible_{fact}": value for fact, value in facts.items()}))
    return folder / "node"


@pytest.mark.parametrize("order", ["aws terraform kubernetes ansible", "ansible kubernetes terraform aws"])
def test_a_machine_that_four_sources_know_is_one_ci(company, cloud, cluster, tmp_path, order):
    inputs = {"aws": cloud.inputs, "terraform": [f"file={cloud.folder}/*.tfstate*"], "kubernetes": ["context=prod"]}
    for source in order.split():
        if source == "ansible":
            facts = write_facts(cloud.instance, tmp_path)
            assert company.cli("ingest", facts, "--format=ansible", "--layer=ansible", "--create-layer").returncode == 0
        else:
            company.settle(source, *inputs[source], **cluster.variables)

    in_all = [f"--in-layer={source}" for source in order.split()]
    fields = "--field=cloudId,osName,ownerName,workloads,cluster,networks.cidr"
    expected = f"{cloud.instance['InstanceId']}|Debian|ops@example.com|web-0|prod|10.7.1.0/24"
    assert company.table("Host", *in_all, fields) == [expected]
    assert company.table("Host", "--not-in-layer=terraform", "--field=name,region") == ["by-hand|eu-west-1"]
    assert company.table("Resource", "--in-layer=terraform", "--in-layer=aws", "--field=address") == [
        "aws_ebs_volume.logs",
        "aws_security_group.web",
        "aws_vpc_security_group_ingress_rule.ssh",
    ]
    for kind, name in [("aws_db_instance", "orders"), ("aws_lb", "front"), ("aws_s3_bucket", "example-logs")]:
        assert company.table("Resource", f"--where=resourceType={kind}", "--field=name") == [name]
    assert company.table("--question=open_to_the_internet", "--field=resources,resources.parts.toPort") == ["web|22"]
    assert company.table("Workload", "--where=name=front", "--field=pods,pods.controller,pods.images.imageDigest") == [
        "web-0|web|sha256:" + "ab" * 32
    ]
    assert not company.has_stored(SECRET)


def test_a_region_that_fails_costs_the_other_nothing(company, cloud, tmp_path):
    assert company.run("aws", *cloud.inputs).returncode == 0
    before = company.count("cis")
    failing = (
        f'[ "$AWS_REGION" != eu-west-1 ] || {{ echo AccessDenied >&2; exit 254; }}\nexec {shutil.which("aws")} "$@"'
    )
    (tmp_path / "aws").write_text(f"#!/bin/sh\n{failing}\n")
    (tmp_path / "aws").chmod(0o755)
    result = company.run("aws", *cloud.inputs, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert (result.returncode, company.count("cis")) == (2, before)
    assert "region=eu-west-1" in result.stderr and "AccessDenied" in result.stderr
    assert "no changes" in result.stdout


def test_show_json_gives_what_the_state_does(company, cloud):
    company.settle("terraform", f"file={cloud.folder}/terraform.tfstate")
    assert company.table("Host", "--field=address,name") == ["aws_instance.node[0]|node-1"]
    of_state = company.table("--field=address,cloud_id,_class")
    assert company.cli("layer", "delete", "terraform", "--with-content").returncode == 0
    company.settle("terraform", f"file={cloud.folder}/show.json", "name=prod")
    assert (len(of_state), company.table("--field=address,cloud_id,_class")) == (8, of_state)
    assert not company.has_stored(SECRET)


def test_a_saved_list_is_the_same_as_the_cluster(company, cluster, tmp_path):
    company.settle("kubernetes", "context=prod", **cluster.variables)
    kinds = "nodes,pods,statefulsets,services,endpointslices,secrets"
    (tmp_path / "all.json").write_text(cluster.kubectl("get", kinds, "-A", "-o", "json"))
    company.settle("kubernetes", f"file={tmp_path}/all.json", "cluster=prod")
    assert company.count("changesets") == 1


def test_syft_lists_an_applications_packages(company, tmp_path):
    (tmp_path / "requirements.txt").write_text("requests==2.31.0\nurllib3==1.26.5\n")
    flags = ["--source-name=shop", "--source-version=2.0", "-o", f"cyclonedx-json={tmp_path}/sbom.json"]
    call("syft", "scan", f"dir:{tmp_path}", *flags)
    company.settle("cyclonedx", f"file={tmp_path}/sbom.json")
    assert company.table("Package", "--field=name,purl,applications") == [
        "requests|pkg:pypi/requests@2.31.0|shop",
        "urllib3|pkg:pypi/urllib3@1.26.5|shop",
    ]


def test_a_directory_is_read_past_its_size_limit(company, tmp_path):
    base, people = "dc=example,dc=com", range(1200)
    schemas = "".join(f"include /etc/ldap/schema/{name}.schema\n" for name in ["core", "cosine", "inetorgperson"])
    (tmp_path / "slapd.conf").write_text(
        f"{schemas}modulepath /usr/lib/ldap\nmoduleload back_mdb\nsizelimit size=1000 size.prtotal=unlimited\n"
        f"database mdb\nmaxsize 100000000\nsuffix {base}\ndirectory {tmp_path}\naccess to * by users read by * auth\n"
    )
    entries = [f"dn: {base}\nobjectClass: domain\ndc: example\n"]
    entries += [
        f"dn: uid=u{n},{base}\nobjectClass: inetOrgPerson\nuid: u{n}\ncn: Üser {n}\nsn: {n}\nmail: u{n}@example.com\n"
        f"userPassword: {SECRET}\n"
        for n in people
    ]
    members = "".join(f"member: UID=u{n}, {base}\n" for n in people[::2])
    entries.append(f"dn: cn=even,{base}\nobjectClass: groupOfNames\ncn: even\n{members}")
    call("slapadd", "-q", "-f", tmp_path / "slapd.conf", input="\n".join(entries))
    url = f"ldap://127.0.0.1:{(port := free_port())}"
    inputs = [f"url={url}", f"base={base}", f"user=uid=u0,{base}"]

    with serving(port, "slapd", "-d", "0", "-f", tmp_path / "slapd.conf", "-h", url):
        company.settle("ldap", *inputs, LDAP_PASSWORD=SECRET)
        refused = company.run("ldap", *inputs, LDAP_PASSWORD="wrong")
        search = ["ldapsearch", "-x", "-H", url, "-b", base, "-D", f"uid=u0,{base}", "-w", SECRET, "*", "+"]
        (tmp_path / "cut.ldif").write_bytes(subprocess.run(search, capture_output=True, check=False).stdout)
    assert (refused.returncode, "Invalid credentials" in refused.stderr) == (1, True)
    cut = company.run("ldap", f"file={tmp_path}/cut.ldif")
    assert (cut.returncode, "Size limit exceeded" in cut.stderr) == (1, True)
    (tmp_path / "all.ldif").write_text(call("slapcat", "-f", tmp_path / "slapd.conf"))
    company.settle("ldap", f"file={tmp_path}/all.ldif")

    assert (company.count("changesets"), company.count("cis")) == (1, len(people) + 1)
    assert company.table("Group", "--field=name,count(members)") == ["even|600"]
    assert company.table("Person", "--where=username=u2", "--field=name,email,groups") == ["Üser 2|u2@example.com|even"]
    assert not company.has_stored(SECRET)


def test_prometheus_names_the_hosts_that_it_monitors(company, tmp_path):
    exporter, port = free_port(), free_port()
    (tmp_path / "metrics").write_text('node_uname_info{nodename="db-1"} 1\n')
    # Each target is at one of our own ports, and only its labels name a host. The first is down.
    labels = [{"instance": "web-1.example.com:9100"}, {"instance": "192.0.2.21:9100"}]
    labels += [{"instance": "192.0.2.21:9187"}, {"instance": "10.9.0.5:80", "pod": "a"}, {"instance": "https://a/b"}]
    ports = [free_port(), exporter, port, port, port]
    targets = [{"targets": [f"127.0.0.1:{at}"], "labels": own} for at, own in zip(ports, labels, strict=True)]
    job = {"job_name": "all", "scrape_interval": "1s", "static_configs": targets}
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    (tmp_path / "hosts.csv").write_text("hostname\nweb-1\ndb-1\nbuild-1\n")
    records = ["--key=hostname", "--class=Host", "--match=hostname", "--layer=assets", "--create-layer"]
    assert company.cli("ingest", tmp_path / "hosts.csv", *records).returncode == 0
    url = f"http://127.0.0.1:{port}"

    def has_scraped_all():
        with suppress(OSError), urllib.request.urlopen(f"{url}/api/v1/query?query=up") as reply:
            return len(json.load(reply)["data"]["result"]) == len(targets)

    with ExitStack() as stack:
        stack.enter_context(
            serving(exporter, "python3", "-m", "http.server", "-b127.0.0.1", "-d", tmp_path, str(exporter))
        )
        flags = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
        stack.enter_context(serving(port, "prometheus", f"--web.listen-address=127.0.0.1:{port}", *flags))
        wait_for(has_scraped_all)
        company.settle("prometheus", f"url={url}")
    assert company.table("Host", "--field=name,monitored") == ["build-1|", "db-1|true", "web-1|true"]
    assert company.table("--question=unmonitored", "--field=name") == ["build-1"]
