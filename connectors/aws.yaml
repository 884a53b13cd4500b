# yaml-language-server: $schema=../integration.schema.json
id: aws
description: Instances, networks, volumes, databases and more, by the AWS CLI
inputs:
  region: { description: A region such as eu-west-1, required: true, default: "${AWS_REGION}", each: true }
  profile: { description: A profile of the AWS CLI, each: true }
  endpoint: { description: Another address than that of AWS }
# The CLI follows all pages by itself, and fails if one of them does.
env:
  AWS_REGION: "${region}"
  AWS_DEFAULT_REGION: "${region}"
sources:
  identity:
    - command: { run: [aws, sts, get-caller-identity, --output=json, "--profile=${profile}", "--endpoint-url=${endpoint}"] }
scopeFrom: { source: identity, key: [Account, $inputs.region] }
steps:
  - id: account
    singleton:
      source: identity
      entity:
        type: aws_account
        class: Account
        key: Account
        name: Account
        shared: true
        properties: { cloud_id: Account, provider: "'aws'" }

  - id: instances
    fetchEntities:
      command: { run: [aws, ec2, describe-instances, --output=json, "--profile=${profile}", "--endpoint-url=${endpoint}"] }
      items: Reservations[].Instances[]
      allowEmpty: true
      entity:
        type: aws_instance
        class: Host
        # An instance is listed for about an hour after its end.
        where: State.Name != 'terminated'
        key: InstanceId
        name: from_items(Tags[].[Key, Value]).Name || InstanceId
        match: [cloud_id, mac, fqdn, hostname]
        properties:
          <<: &common
            provider: "'aws'"
            region: $inputs.region
            tags: from_items(Tags[].[Key, Value]) || `null`
            owner: from_items(Tags[].[lower(Key), Value]).owner || `null`
            environment: from_items(Tags[].[lower(Key), Value]).environment || `null`
          cloud_id: InstanceId
          mac: distinct(NetworkInterfaces[].MacAddress) || `null`
          fqdn: fqdn(PrivateDnsName) || `null`
          hostname: hostname(PrivateDnsName) || `null`
          ip: PrivateIpAddress || `null`
          public_ip: PublicIpAddress || `null`
          model: InstanceType
          state: State.Name

  # A network may be shared between accounts.
  - id: vpcs
    fetchEntities:
      command: { run: [aws, ec2, describe-vpcs, --output=json, "--profile=${profile}", "--endpoint-url=${endpoint}"] }
      items: Vpcs
      allowEmpty: true
      entity:
        type: aws_vpc
        class: Network
        key: VpcId
        name: from_items(Tags[].[Key, Value]).Name || VpcId
        shared: true
        match: [cloud_id]
        properties: { <<: *common, cloud_id: VpcId, cidr: CidrBlock }

  - id: subnets
    fetchEntities:
      command: { run: [aws, ec2, describe-subnets, --output=json, "--profile=${profile}", "--endpoint-url=${endpoint}"] }
      items: Subnets
      allowEmpty: true
      entity:
        type: aws_subnet
        class: Network
        key: SubnetId
        name: from_items(Tags[].[Key, Value]).Name || SubnetId
        shared: true
        match: [cloud_id]
        properties: { <<: *common, cloud_id: SubnetId, cidr: "CidrBlock || `null`" }

  - id: volumes
    fetchEntities:
      command: { run: [aws, ec2, describe-volumes, --output=json, "--profile=${profile}", "--endpoint-url=${endpoint}"] }
      items: Volumes
      allowEmpty: true
      entity:
        type: aws_volume
        class: Resource
        key: VolumeId
        name: from_items(Tags[].[Key, Value]).Name || VolumeId
        match: [cloud_id]
        properties: { <<: *common, cloud_id: VolumeId, resource_type: "'aws_ebs_volume'", size_gb: Size, encrypted: Encrypted }

  - id: security-groups
    fetchEntities:
      command: { run: [aws, ec2, describe-security-groups, --output=json, "--profile=${profile}", "--endpoint-url=${endpoint}"] }
      items: SecurityGroups
      allowEmpty: true
      entity:
        type: aws_security_group
        class: Resource
        key: GroupId
        name: GroupName
        match: [cloud_id]
        properties: { <<: *common, cloud_id: GroupId, resource_type: "'aws_security_group'" }

  - id: rules
    fetchEntities:
      command: { run: [aws, ec2, describe-security-group-rules, --output=json, "--profile=${profile}", "--endpoint-url=${endpoint}"] }
      items: SecurityGroupRules
      allowEmpty: true
      entity:
        type: aws_security_group_rule
        class: Resource
        key: SecurityGroupRuleId
        name: SecurityGroupRuleId
        match: [cloud_id]
        properties:
          <<: *common
          cloud_id: SecurityGroupRuleId
          resource_type: IsEgress && 'aws_vpc_security_group_egress_rule' || 'aws_vpc_security_group_ingress_rule'
          direction: IsEgress && 'egress' || 'ingress'
          protocol: IpProtocol == '-1' && 'all' || IpProtocol
          # A rule for all protocols has -1 for both ports, which a question about one port would miss.
          from_port: IpProtocol == '-1' && `0` || FromPort
          to_port: IpProtocol == '-1' && `65535` || ToPort
          peer: CidrIpv4 || CidrIpv6 || PrefixListId || ReferencedGroupInfo.GroupId
          public: "!IsEgress && (CidrIpv4 == '0.0.0.0/0' || CidrIpv6 == '::/0')"

  - id: databases
    fetchEntities:
      command: { run: [aws, rds, describe-db-instances, --output=json, "--profile=${profile}", "--endpoint-url=${endpoint}"] }
      items: "DBInstances[].merge(@, {Tags: TagList})"
      allowEmpty: true
      entity:
        type: aws_db_instance
        class: Resource
        key: DBInstanceArn
        name: DBInstanceIdentifier
        match: [cloud_id]
        properties:
          <<: *common
          cloud_id: DBInstanceArn
          resource_type: "'aws_db_instance'"
          engine: Engine
          version: EngineVersion
          endpoint: Endpoint.Address || `null`
          encrypted: StorageEncrypted || `false`
          public: PubliclyAccessible || `false`

  - id: load-balancers
    fetchEntities:
      command: { run: [aws, elbv2, describe-load-balancers, --output=json, "--profile=${profile}", "--endpoint-url=${endpoint}"] }
      items: LoadBalancers
      allowEmpty: true
      entity:
        type: aws_lb
        class: Resource
        key: LoadBalancerArn
        name: LoadBalancerName
        match: [cloud_id]
        properties:
          cloud_id: LoadBalancerArn
          resource_type: "'aws_lb'"
          provider: "'aws'"
          region: $inputs.region
          endpoint: DNSName
          public: Scheme == 'internet-facing'

  # Each region lists all buckets of the account.
  - id: buckets
    fetchEntities:
      forEach: aws_account
      command: { run: [aws, s3api, list-buckets, --output=json, "--profile=${profile}", "--endpoint-url=${endpoint}"] }
      items: Buckets
      allowEmpty: true
      entity:
        type: aws_s3_bucket
        class: Resource
        key: Name
        name: Name
        shared: true
        match: [cloud_id]
        properties:
          cloud_id: join(':', ['arn', split($parent.Arn, ':')[1], 's3', '', '', Name])
          resource_type: "'aws_s3_bucket'"
          provider: "'aws'"

  - id: buckets-in-account
    buildChildRelationships: { forEach: aws_s3_bucket, predicate: part_of, to: { type: aws_account, key: $parent.Account } }
  - id: vpcs-in-account
    buildChildRelationships: { forEach: aws_vpc, predicate: part_of, to: { type: aws_account, key: "OwnerId || `null`", optional: true } }
  - id: subnets-in-vpcs
    buildChildRelationships: { forEach: aws_subnet, predicate: part_of, to: { type: aws_vpc, key: VpcId, optional: true } }
  - id: instances-in-subnets
    buildChildRelationships:
      forEach: aws_instance
      predicate: located_in
      to: { type: aws_subnet, key: "distinct([SubnetId, NetworkInterfaces[].SubnetId][])", optional: true }
  - id: volumes-of-instances
    buildChildRelationships:
      forEach: aws_volume
      predicate: uses
      from: { type: aws_instance, key: "Attachments[].InstanceId || `null`", optional: true }
  - id: groups-of-instances
    buildChildRelationships:
      forEach: aws_instance
      predicate: uses
      to: { type: aws_security_group, key: "distinct([SecurityGroups, NetworkInterfaces[].Groups][][].GroupId)", optional: true }
  - id: groups-of-databases
    buildChildRelationships:
      forEach: aws_db_instance
      predicate: uses
      to: { type: aws_security_group, key: "VpcSecurityGroups[].VpcSecurityGroupId || `null`", optional: true }
  - id: groups-of-load-balancers
    buildChildRelationships:
      forEach: aws_lb
      predicate: uses
      to: { type: aws_security_group, key: "SecurityGroups || `null`", optional: true }
  - id: rules-in-groups
    buildChildRelationships:
      forEach: aws_security_group_rule
      predicate: part_of
      to: { type: aws_security_group, key: GroupId, optional: true }
