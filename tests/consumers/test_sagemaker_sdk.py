"""The SageMaker examples build their requests with the real SDK, and `train` takes what those say."""

import json
import re

import pytest
from libraries import python_with
from support import BUILD, NCCLBENCH, ROOT, run
from training import Instance

pytestmark = pytest.mark.slow

SDK = "sagemaker==2.257.7"


@pytest.fixture(scope="module")
def requests():
    script = ROOT / "tests/consumers/sagemaker_requests.py"
    outcome = run(python_with("sagemaker", SDK), script, env={"PYTHONPATH": str(ROOT / "examples/sagemaker")})
    assert outcome.code == 0, outcome
    return json.loads(outcome.out.splitlines()[-1])


def test_the_estimator(requests, tmp_path):
    job = requests["CreateTrainingJob"]
    assert job["ResourceConfig"]["InstanceCount"] == 2
    host = Instance(tmp_path).configure("algo-1", ["algo-1"], job["HyperParameters"])
    outcome = run(NCCLBENCH, "train", "--root", tmp_path, "backend=mpi", "maxbytes=1K", "ranks_per_host=1")

    assert outcome.code == 0, outcome
    assert host.report["options"]["collective"] == "all_reduce,all_gather"
    metrics = job["AlgorithmSpecification"]["MetricDefinitions"]
    scraped = {metric["Name"]: float(re.search(metric["Regex"], outcome.out)[1]) for metric in metrics}
    assert scraped["latency_us"] == pytest.approx(host.report["summary"]["latency_us"], rel=1e-5)


def test_the_pipeline(requests, tmp_path):
    measure, gate = requests["pipeline"]["Steps"]
    container = measure["Arguments"]["AppSpecification"]
    program, *words = container["ContainerEntrypoint"] + container["ContainerArguments"]
    Instance(tmp_path, processing=True).configure("algo-1", ["algo-1"], {})
    outcome = run(BUILD / program, *words, "--root", tmp_path, "backend=mpi", "size=1K")
    assert outcome.code == 0, outcome

    (output,) = measure["Arguments"]["ProcessingOutputConfig"]["Outputs"]
    (file,) = measure["PropertyFiles"]
    assert file["OutputName"] == output["OutputName"]
    directory = tmp_path / output["S3Output"]["LocalPath"].removeprefix("/opt/ml/")
    properties = json.loads((directory / file["FilePath"]).read_text())

    (condition,) = gate["Arguments"]["Conditions"]
    (refusal,) = gate["Arguments"]["ElseSteps"]
    reason = refusal["Arguments"]["ErrorMessage"]["Std:Join"]["Values"][-1]
    assert (properties[condition["LeftValue"]["Std:JsonGet"]["Path"]], condition["RightValue"]) == (
        "fail",
        "pass",
    )
    assert properties[reason["Std:JsonGet"]["Path"]].startswith("accept.failed: ")
