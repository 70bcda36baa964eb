"""A pipeline that goes on only where an acceptance test passes. See docs/deployment.md.

pip install 'sagemaker<3'
python pipeline.py IMAGE ROLE
"""

import argparse
from collections.abc import Sequence

from sagemaker.processing import ProcessingOutput, Processor
from sagemaker.workflow.condition_step import ConditionStep
from sagemaker.workflow.conditions import ConditionEquals
from sagemaker.workflow.fail_step import FailStep
from sagemaker.workflow.functions import Join, JsonGet
from sagemaker.workflow.pipeline import Pipeline
from sagemaker.workflow.pipeline_context import PipelineSession
from sagemaker.workflow.properties import PropertyFile
from sagemaker.workflow.steps import ProcessingStep, Step


def gated_pipeline(image: str, role: str, session: PipelineSession, then: Sequence[Step] = ()) -> Pipeline:
    """`then` are the steps that follow a pass."""
    processor = Processor(
        image_uri=image,
        role=role,
        entrypoint=["ncclbench", "train", "--processing"],
        instance_type="ml.g5.12xlarge",
        instance_count=2,
        max_runtime_in_seconds=1800,
        sagemaker_session=session,
    )
    properties = PropertyFile(name="Properties", output_name="results", path="properties.json")
    measure = ProcessingStep(
        name="Measure",
        step_args=processor.run(
            arguments=["command=accept", "min_busbw=1", "expect=gpus=4"],
            outputs=[ProcessingOutput(output_name="results", source="/opt/ml/processing/output")],
        ),
        property_files=[properties],
    )

    def result(key: str) -> JsonGet:
        return JsonGet(step_name=measure.name, property_file=properties, json_path=key)

    gate = ConditionStep(
        name="Passed",
        conditions=[ConditionEquals(left=result("verdict"), right="pass")],
        if_steps=list(then),
        else_steps=[
            FailStep(name="Refuse", error_message=Join(on=" ", values=["ncclbench:", result("reason")]))
        ],
    )
    return Pipeline(name="ncclbench-gate", steps=[measure, gate], sagemaker_session=session)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Starts a pipeline that is gated by an acceptance test.")
    parser.add_argument("image", help="the ncclbench image, in your ECR")
    parser.add_argument("role", help="the ARN of SageMaker's execution role")
    arguments = parser.parse_args()
    pipeline = gated_pipeline(arguments.image, arguments.role, PipelineSession())
    pipeline.upsert(role_arn=arguments.role)
    print(pipeline.start().arn)
