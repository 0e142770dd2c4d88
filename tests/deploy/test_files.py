"""No container engine is needed: each file goes through its validator, and what it names must exist."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import ctranslate2
import pytest
import yaml

from support.commands import ROOT, virgule
from support.studio import saying
from virgule.cli import main
from virgule.model import cuda
from virgule.worker.metrics import Metrics

DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
UNIT = (DEPLOY / "systemd" / "virgule.service").read_text()
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
MANIFESTS = sorted((DEPLOY / "kubernetes").glob("*.yaml"))
ALERTS, DASHBOARD = DEPLOY / "monitoring" / "alerts.yaml", DEPLOY / "monitoring" / "dashboard.json"
OPERATIONS = ROOT / "docs" / "operations.md"
EVERYTHING = [
    *(DEPLOY / name for name in ("Dockerfile", "compose.yaml", "systemd/virgule.service")),
    *MANIFESTS,
    ALERTS,
    DASHBOARD,
    OPERATIONS,
    ROOT / "docs" / "deployment.md",
]


def validate(program, *arguments):
    found = shutil.which(program, path=Path(sys.executable).parent) or shutil.which(program)
    if not found:
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([found, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def command(name):
    return main.get_command(click.Context(main), name)


def resource(kind):
    resources = (found for path in MANIFESTS for found in yaml.safe_load_all(path.read_text()))
    return next(found for found in resources if found["kind"] == kind)


def exported_metrics():
    return {sample.name for family in Metrics().registry.collect() for sample in family.samples}


def test_the_dockerfile_passes_hadolint():
    validate("hadolint", DEPLOY / "Dockerfile")


def test_the_compose_file_passes_compose():
    validate("docker-compose", "--file", DEPLOY / "compose.yaml", "config", "--quiet")


def test_the_manifests_match_the_kubernetes_schemas():
    report = validate("kubernetes-validate", "--strict", *MANIFESTS)
    assert report.count("passed") == 4, report


def test_the_unit_passes_systemd(tmp_path):
    (tmp_path / "virgule.service").write_text(UNIT.replace("/opt/virgule/bin/virgule", sys.executable))
    assert "virgule.service" not in validate("systemd-analyze", "verify", tmp_path / "virgule.service")


def test_each_alert_fires_on_its_trouble_and_is_explained():
    validate("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yaml"))
    for alert in re.findall(r"alert: (\w+)", ALERTS.read_text()):
        assert f"`{alert}`" in OPERATIONS.read_text()


def test_the_dashboards_queries_parse(tmp_path):
    targets = [target for panel in json.loads(DASHBOARD.read_text())["panels"] for target in panel["targets"]]
    rules = [
        {"record": f"panel{n}", "expr": target["expr"].replace("$__rate_interval", "1m")}
        for n, target in enumerate(targets)
    ]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(targets)} rules found" in validate("promtool", "check", "rules", tmp_path / "rules.yaml")


def test_every_command_line_parses():
    [container] = resource("Deployment")["spec"]["template"]["spec"]["containers"]
    lines = [
        container["args"],
        *(COMPOSE["services"][name]["command"] for name in ("worker", "page")),
        shlex.split(re.search("ExecStart=(.*)", UNIT)[1])[1:],
        json.loads(re.search("CMD (.*)", DOCKERFILE)[1]),
    ]
    for name, *arguments in lines:
        assert not command(name).make_context(name, arguments, click.Context(main)).args


@pytest.mark.parametrize("path", EVERYTHING, ids=lambda path: path.name)
def test_every_variable_and_metric_that_is_named_exists(path):
    variables = {option.envvar for option in command("serve").params}
    variables |= {"VIRGULE_SASL_PASSWORD", "VIRGULE_TLS_KEY_PASSWORD"}
    metrics = exported_metrics()
    metrics |= {name.removesuffix("_bucket") for name in metrics}

    assert set(re.findall(r"VIRGULE_\w+", path.read_text())) <= variables
    assert set(re.findall(r"\b(?:virgule|process)_[a-z_]+", path.read_text())) <= metrics


def test_the_operations_page_has_every_metric_and_only_real_flags():
    page = OPERATIONS.read_text()
    families = {
        name for name in exported_metrics() if re.fullmatch("virgule_.*(?<!_created|...._sum|.._count)", name)
    }
    assert not [name for name in families if f"`{name.removesuffix('_bucket')}`" not in page]
    assert set(re.findall(r"`(--[a-z-]+)", page)) <= {
        flag for option in command("serve").params for flag in option.opts
    }


def test_the_images_are_not_root_and_have_the_cublas_that_ctranslate2_loads():
    stages = dict(re.findall(r"FROM \S+ AS ([\w-]+)\n(.*?)(?=\nFROM|\Z)", DOCKERFILE, re.S))
    assert [stages[name].split()[-2:] for name in ("cpu", "cuda")] == [["USER", "10001"]] * 2
    for source in re.findall(r"COPY (?!--)(.*) \S+", DOCKERFILE):
        assert all((ROOT / name).exists() for name in source.split())

    libraries = list(Path(ctranslate2.__file__).parents[1].glob("ctranslate2.libs/libctranslate2*"))
    majors = {
        major for path in libraries for major in re.findall(rb"libcublas\.so\.(\d+)", path.read_bytes())
    }
    if not majors:
        pytest.skip("this platform's CTranslate2 has no CUDA support")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    [requirement] = project["optional-dependencies"]["cuda"]
    [major] = map(bytes.decode, majors)
    assert requirement.startswith(f"nvidia-cublas-cu{major}")
    assert f"libcublas.so.{major}" == cuda.CUBLAS
    assert "'.[cuda]'" in stages["build-cuda"]
    assert "--from=build-cuda" in stages["cuda"]


def test_the_gpu_overlay_fits_the_manifests_and_its_compile_cache_is_on_a_volume():
    base = yaml.safe_load((DEPLOY / "kubernetes" / "Kustomization").read_text())
    patch = yaml.safe_load((DEPLOY / "kubernetes-gpu" / "patch.yaml").read_text())
    [changes], [worker] = (
        own["spec"]["template"]["spec"]["containers"] for own in (patch, resource("Deployment"))
    )
    assert sorted(base["resources"]) == [path.name for path in MANIFESTS]
    assert changes["name"] == worker["name"]
    assert changes.keys() <= worker.keys()
    cache = Path(re.search(r"CUDA_CACHE_PATH=(\S+)", DOCKERFILE)[1])
    assert any(cache.is_relative_to(mount["mountPath"]) for mount in worker["volumeMounts"])


def test_the_images_variables_leave_piped_captions_alone():
    variables = dict(re.findall(r"(VIRGULE_\w+)=(\S+)", DOCKERFILE))
    updates = virgule("stream", "--model", "fast", stdin=[saying("news", "good evening", close=True)]).stdout

    assert virgule("captions", stdin=updates, env=variables).stdout.startswith("WEBVTT")


def test_compose_builds_the_image_once_and_probes_the_ports_that_it_opens():
    services = [service for service in COMPOSE["services"].values() if service["image"] == "virgule:cpu"]

    assert ["build" in service for service in services] == [True, False]
    for service in services:
        port = service["command"][service["command"].index("--web-port") + 1]
        assert f":{port}/readyz" in service["healthcheck"]["test"][-1]


def test_there_are_no_more_workers_than_partitions():
    partitions = int(resource("ConfigMap")["data"]["VIRGULE_PARTITIONS"])
    assert resource("HorizontalPodAutoscaler")["spec"]["maxReplicas"] <= partitions
