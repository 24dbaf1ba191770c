"""The SDK's types, for annotations. They come from boto3-stubs, which only developers install."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import mypy_boto3_autoscaling.type_defs as autoscaling
    import mypy_boto3_ec2.type_defs as ec2
    import mypy_boto3_eks.type_defs as eks
    import mypy_boto3_elbv2.type_defs as elbv2
    import mypy_boto3_iam.type_defs as iam
    import mypy_boto3_logs.type_defs as logs
    import mypy_boto3_route53.type_defs as route53
    import mypy_boto3_s3.type_defs as s3
    from mypy_boto3_autoscaling import AutoScalingClient as AutoScalingClient
    from mypy_boto3_ec2 import EC2Client as EC2Client
    from mypy_boto3_ec2 import literals
    from mypy_boto3_eks import EKSClient as EKSClient
    from mypy_boto3_elb import ElasticLoadBalancingClient as ElasticLoadBalancingClient
    from mypy_boto3_elbv2 import ElasticLoadBalancingv2Client as ElasticLoadBalancingv2Client
    from mypy_boto3_iam import IAMClient as IAMClient
    from mypy_boto3_kms import KMSClient as KMSClient
    from mypy_boto3_logs import CloudWatchLogsClient as CloudWatchLogsClient
    from mypy_boto3_resourcegroupstaggingapi import ResourceGroupsTaggingAPIClient as ResourceGroupsTaggingAPIClient
    from mypy_boto3_route53 import Route53Client as Route53Client
    from mypy_boto3_s3 import S3Client as S3Client
    from mypy_boto3_service_quotas import ServiceQuotasClient as ServiceQuotasClient
    from mypy_boto3_ssm import SSMClient as SSMClient
    from mypy_boto3_sts import STSClient as STSClient

    Activity = autoscaling.ActivityTypeDef
    ScalingGroup = autoscaling.AutoScalingGroupTypeDef
    ScalingInstance = autoscaling.InstanceTypeDef
    BlockDeviceMapping = ec2.BlockDeviceMappingTypeDef
    Disk = ec2.EbsBlockDeviceTypeDef
    Filter = ec2.FilterTypeDef
    Image = ec2.ImageTypeDef
    Instance = ec2.InstanceTypeDef
    Interface = ec2.InstanceNetworkInterfaceSpecificationTypeDef
    LaunchPermissions = ec2.LaunchPermissionModificationsTypeDef
    NatGateway = ec2.NatGatewayTypeDef
    NetworkInterface = ec2.NetworkInterfaceTypeDef
    NewRule = ec2.IpPermissionTypeDef
    Rule = ec2.IpPermissionOutputTypeDef
    SecurityGroup = ec2.SecurityGroupTypeDef
    SecurityGroupRule = ec2.SecurityGroupRuleTypeDef
    Subnet = ec2.SubnetTypeDef
    TagSpecification = ec2.TagSpecificationTypeDef
    Volume = ec2.VolumeTypeDef
    Vpc = ec2.VpcTypeDef
    Addon = eks.AddonTypeDef
    Cluster = eks.ClusterTypeDef
    Nodegroup = eks.NodegroupTypeDef
    ScalingConfig = eks.NodegroupScalingConfigTypeDef
    TargetGroup = elbv2.TargetGroupTypeDef
    TargetHealth = elbv2.TargetHealthDescriptionTypeDef
    ContextEntry = iam.ContextEntryTypeDef
    InstanceType = literals.InstanceTypeType
    ResourceType = literals.ResourceTypeType
    LogGroup = logs.LogGroupTypeDef
    Change = route53.ChangeTypeDef
    RecordSet = route53.ResourceRecordSetOutputTypeDef
    LifecycleRule = s3.LifecycleRuleTypeDef
    LifecycleRuleOutput = s3.LifecycleRuleOutputTypeDef
    ObjectVersion = s3.ObjectIdentifierTypeDef
    Version = s3.ObjectVersionTypeDef
else:

    def __getattr__(name):
        """At run time the annotations only need something that can be evaluated."""
        if name.startswith("_"):
            raise AttributeError(name)
        return dict
