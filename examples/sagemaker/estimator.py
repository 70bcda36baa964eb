"""Measures a group of SageMaker instances with a training job. See docs/deployment.md.

pip install 'sagemaker<3'
python estimator.py IMAGE ROLE
"""

import argparse

from sagemaker import Session
from sagemaker.estimator import Estimator

METRICS = ["peak_busbw_GBps", "sustained_busbw_GBps", "latency_us", "errors", "warnings"]


def benchmark(image: str, role: str, session: Session) -> Estimator:
    return Estimator(
        image_uri=image,
        role=role,
        base_job_name="ncclbench",
        instance_type="ml.p4d.24xlarge",
        instance_count=2,
        max_run=1800,
        hyperparameters={"collective": "all_reduce,all_gather", "minbytes": "8", "maxbytes": "1G"},
        environment={"NCCL_DEBUG": "WARN"},
        metric_definitions=[{"Name": name, "Regex": f"ncclbench metric: {name}=(.*?);"} for name in METRICS],
        disable_profiler=True,  # it would sample the hosts while they are timed
        debugger_hook_config=False,
        sagemaker_session=session,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measures a group of SageMaker instances.")
    parser.add_argument("image", help="the ncclbench image, in your ECR")
    parser.add_argument("role", help="the ARN of SageMaker's execution role")
    arguments = parser.parse_args()
    benchmark(arguments.image, arguments.role, Session()).fit()
