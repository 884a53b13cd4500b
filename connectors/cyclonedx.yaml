# yaml-language-server: $schema=../integration.schema.json
id: cyclonedx
description: The packages of images and applications, from SBOMs
inputs:
  file: { description: An SBOM in CycloneDX's JSON, required: true, each: true, path: true }
  name: { description: "What it describes, if it does not say so itself" }
sources:
  # Of an image, syft gives the tag or a manifest's digest as the version. Trivy gives the registry's digest in the purl.
  # An archive's name says nothing of its image, and a repository's URL may have a token.
  bom:
    - file:
        path: "${file}"
        format: json
        items: >-
          [@][].{
            format: bomFormat, time: metadata.timestamp, components: [components, metadata.component.components][],
            name: regexMatch('^(?:\w+://(?:[^/]*@)?)?(.*)', join('/', [metadata.component.group, metadata.component.name][?@]))[1],
            is_image: metadata.component.type == 'container',
            version: metadata.component.version,
            image_digest: metadata.component.type == 'container'
              && replace(regexMatch('sha256(:|%3A)[0-9a-f]+', metadata.component.purl || metadata.component.name)[0], '%3A', ':')
              || `null`,
            image_ref: metadata.component | (type == 'container' && !regexIsMatch('\.(tar|tgz|gz)$|^[./]', name)
              && image_ref(regexIsMatch('^\w[\w.-]*$', version) && !regexIsMatch('[:@][^/]*$', name) && join(':', [name, version]) || name)
              || `null`)
          }
scopeFrom:
  source: bom
  key: &subject image_digest || image_ref || $inputs.name || name
  latest: time
  refuse:
    - { if: format != 'CycloneDX', because: it is no SBOM in CycloneDX's JSON }
    - if: "!($inputs.name) && !image_digest && regexIsMatch('^[./]*$|[.](tar|tgz|gz)$', name)"
      because: the SBOM does not say what it describes, so give the input name
steps:
  - id: subject
    singleton:
      source: bom
      entity:
        type: cyclonedx_subject
        key: *subject
        name: image_ref || $inputs.name || name
        match: [image_digest, image_ref]
        properties:
          _class: is_image && 'Image' || 'Application'
          image_digest: image_digest
          image_ref: image_ref
          version: "!is_image && version || `null`"

  - id: packages
    fetchChildEntities:
      forEach: cyclonedx_subject
      items: descendants(components, 'components')
      allowEmpty: true
      predicate: has_package
      entity:
        type: package
        class: Package
        where: purl || name && type != 'file' && type != 'operating-system'
        key: &purl purl(purl) || purl_of('generic', group, name, version)
        name: name
        shared: true
        match: [purl]
        properties: { purl: *purl, version: "version || `null`" }
