# yaml-language-server: $schema=../integration.schema.json
id: trivy
description: Vulnerabilities and packages of images, hosts and applications
inputs:
  file: { description: A report of trivy --format json, required: true, each: true, path: true }
  name: { description: "What was scanned, if the report only has a folder such as ." }
sources:
  # A tag moves, so an image from a registry is known by its digest. An archive's name says nothing of its image.
  # A scan of / has the host's name, and a repository's URL may have a token.
  report:
    - file:
        path: "${file}"
        format: json
        items: >-
          [@][].{
            version: SchemaVersion, time: CreatedAt, os: Metadata.OS, results: Results,
            is_image: ArtifactType == 'container_image',
            name: regexMatch('^(?:\w+://(?:[^/]*@)?)?(.*)', Metadata.RepoURL || ArtifactName)[1],
            image_id: Metadata.ImageID,
            image_digest: split(Metadata.RepoDigests[0], '@')[1],
            image_ref: ArtifactType == 'container_image'
              && image_ref((regexIsMatch('\.(tar|tgz|gz)$|^[./]|^sha256:|^[0-9a-f]{12,}$', ArtifactName) && [Metadata.RepoTags[0]] || [ArtifactName])[0])
              || `null`,
            is_host: ArtifactType == 'filesystem' && Metadata.OS.Family && Metadata.OS.Family != 'none'
          }
scopeFrom:
  source: report
  key: &artifact image_digest || image_ref || $inputs.name || image_id || name
  latest: time
  refuse:
    - { if: "version != `2` || !name", because: "it is no report of trivy --format json on one image, host or folder" }
    - if: "!is_image && !($inputs.name) && regexIsMatch('^[./]*$', name)"
      because: the report does not say what was scanned, so give the input name
steps:
  - id: artifact
    singleton:
      source: report
      entity:
        type: trivy_artifact
        key: *artifact
        name: image_ref || $inputs.name || name
        match: [image_digest, image_ref, fqdn, hostname]
        properties:
          _class: is_image && 'Image' || is_host && 'Host' || 'Application'
          image_digest: image_digest
          image_ref: image_ref
          fqdn: is_host && fqdn($inputs.name || name) || `null`
          hostname: is_host && hostname($inputs.name || name) || `null`
          os_name: os.Family != 'none' && os.Family || `null`
          os_version: os.Name || `null`
          os_product: os_release(os.Family, os.Name).product || `null`
          os_cycle: os_release(os.Family, os.Name).cycle || `null`

  # A clean scan has no list at all.
  - id: vulnerabilities
    fetchChildEntities:
      forEach: trivy_artifact
      items: results[].Vulnerabilities[]
      allowEmpty: true
      predicate: affected_by
      relation:
        key: [PkgName, InstalledVersion, PkgPath]
        properties:
          severity: Severity
          package: PkgName
          installed: InstalledVersion || `null`
          fixed: FixedVersion || `null`
      entity:
        type: vulnerability
        class: Vulnerability
        key: VulnerabilityID
        name: VulnerabilityID
        shared: true
        match: [vuln_id]
        properties: { vuln_id: VulnerabilityID, url: "PrimaryURL || `null`" }

  - id: packages
    fetchChildEntities:
      forEach: trivy_artifact
      items: >-
        results[].Packages[].{
          name: Name,
          version: join('', [Epoch && join('', [to_string(Epoch), ':']) || '', Version || '', Release && join('', ['-', Release]) || '']),
          purl: purl(Identifier.PURL) || purl_of('generic', '', Name, Version)
        }
      allowEmpty: true
      predicate: has_package
      entity:
        type: package
        class: Package
        where: purl
        key: purl
        name: name
        shared: true
        match: [purl]
        properties: { purl: purl, version: "version || `null`" }
