# yaml-language-server: $schema=../integration.schema.json
id: terraform
description: The managed resources of Terraform or OpenTofu
inputs:
  file: { description: "A state, or the output of show -json", required: true, each: true, path: true }
  name: { description: "What tells it from others, if it has no lineage or shares one" }
sources:
  # An output may have any name, such as node_count.
  state: [file: { path: "${file}", format: json, ignoreSign: [outputs, values, checks, check_results] }]
scopeFrom:
  source: state
  key: join(' ', [lineage, $inputs.name][?@]) || 'unnamed'
  latest: serial
  partial: "!lineage && !($inputs.name)"
  refuse:
    - { if: encrypted_data, because: "the state is encrypted; give the output of tofu state pull" }
    - { if: planned_values, because: "it is a plan, which says what would be; give the state" }
    - { if: "version != `4` && !format_version", because: "it is neither a state of version 4 nor the output of show -json" }
steps:
  # A state has passwords and keys in clear, under any name. So only the few fields that are named here leave the file.
  - id: resources
    fetchEntities:
      source: state
      allowEmpty: true
      # The first two parts bring a state and show -json into one shape. An ID is taken only where it is the resource's
      # own: a bucket's policy has the bucket's, and that of a random string is the string.
      items: >-
        not_null(
          unnest(resources[?mode == 'managed'], 'instances')[?!deposed].{
            address: join('', [join('.', [module, type, name][?@]), index_key != `null` && to_string([index_key]) || '']),
            type: type,
            values: attributes,
            has_secret_tags: (sensitive_attributes[][] | [?contains(['tags', 'tags_all', 'labels'], value)])
          },
          descendants([values.root_module], 'child_modules')[].resources[] | [?mode == 'managed' && !deposed_key].{
            address: address,
            type: type,
            values: values,
            has_secret_tags: contains(to_string(sensitive_values.[tags, tags_all, labels]), 'true')
          }
        )
        | [].merge(@, {
          class:
            regexIsMatch('^(aws_instance|google_compute_instance|(azurerm(_linux|_windows)?|vsphere)_virtual_machine)$', type) && 'Host'
            || regexIsMatch('^(aws(_default)?_(vpc|subnet)|google_compute_(sub)?network|azurerm_(virtual_network|subnet))$', type) && 'Network'
            || 'Resource',
          tags: !has_secret_tags && ([values.labels, values.tags_all, values.tags] | [?type(@) == 'object' && @])[0] || `null`
        })
        | [].merge(@, {
          cloud_id:
            (class != 'Resource' && type != 'vsphere_virtual_machine'
              || regexIsMatch('^aws_(ebs_volume|(default_)?security_group|vpc_security_group_(in|e)gress_rule)$', type)) && values.id
            || (type == 'aws_db_instance' || type(values.arn) == 'string' && ends_with(values.arn, to_string(values.id)))
              && !ends_with(type, '_policy') && values.arn
            || `null`
        })
      entity:
        type: terraform_resource
        # A resource that is replaced keeps its address, and is another thing.
        key: [address, cloud_id]
        name: tags.Name || address
        match: [cloud_id, uuid, fqdn, hostname]
        properties:
          _class: class
          address: address
          resource_type: type
          cloud_id: cloud_id
          provider: replace(replace(split(type, '_')[0], 'google', 'gcp'), 'azurerm', 'azure')
          region: starts_with(type, 'aws_') && (values.region || split(values.arn, ':')[3]) || starts_with(type, 'azurerm_') && values.location || `null`
          uuid: class == 'Host' && (values.virtual_machine_id || values.uuid) || `null`
          fqdn: class == 'Host' && fqdn(values.private_dns) || `null`
          hostname: class == 'Host' && hostname(values.private_dns || values.computer_name) || `null`
          ip: class == 'Host' && (values.private_ip || values.private_ip_address || values.default_ip_address || values.network_interface[0].network_ip) || `null`
          cidr: class == 'Network' && (values.cidr_block || values.ip_cidr_range || values.address_prefixes[0] || values.address_space[0]) || `null`
          tags: tags
          owner: tags.owner || tags.Owner
          environment: tags.environment || tags.Environment
