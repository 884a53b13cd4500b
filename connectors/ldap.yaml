# yaml-language-server: $schema=../integration.schema.json
id: ldap
description: People, groups and computers of OpenLDAP or Active Directory
inputs:
  url: { description: "The server, such as ldaps://dc.example.com" }
  base: { description: "Where the search starts, such as dc=example,dc=com" }
  user: { description: "Whom to bind as, if not anonymously", default: "${LDAP_USER}" }
  password: { description: That user's password, default: "${LDAP_PASSWORD}", secret: true }
  file: { description: "In place of url: an export in LDIF", path: true }
let:
  password_source: user && '/dev/stdin' || `null`
sources:
  entries:
    - when: file
      file: { path: "${file}", format: ldif }
    # Active Directory gives at most 1,000 entries without paging. It cuts a group at 1,500 members, and memberOf has
    # the rest.
    - when: url
      command:
        run:
          [ldapsearch, -x, -E, pr=500/noprompt, "-H${url}", "-b${base}", "-D${user}", "-y${password_source}",
           "(|(objectClass=person)(objectClass=posixAccount)(objectClass=group)(objectClass=groupOfNames)(objectClass=groupOfUniqueNames)(objectClass=posixGroup)(objectClass=device))",
           objectClass, objectGUID, entryUUID, cn, displayName, mail, uid, sAMAccountName, department, departmentNumber,
           userAccountControl, pwdAccountLockedTime, nsAccountLock, member, uniqueMember, memberUid, memberOf,
           dNSHostName, operatingSystem, operatingSystemVersion, serialNumber, macAddress, ipHostNumber]
        stdin: "${password}"
        format: ldif
scopeFrom:
  source: entries
  key: replace(lower($inputs.base || regexMatch('(?i)(dc=[^,]+,? *)+$|[^,]+$', dn)[0]), ', ', ',')
steps:
  # To Active Directory, a computer is a person too.
  - id: people
    fetchEntities:
      source: entries
      allowEmpty: true
      entity:
        type: ldap_entry
        class: Person
        where: objectclass[?regexIsMatch('(?i)person$|^user$|^posixAccount$', @)] && !(objectclass[?lower(@) == 'computer'])
        key: &id objectguid[0] || entryuuid[0] || lower(dn)
        name: displayname[0] || cn[0] || uid[0]
        match: [email]
        properties:
          email: mail[0] || `null`
          username: samaccountname[0] || uid[0]
          department: department[0] || departmentnumber[0]
          active: "!(has_flag(useraccountcontrol[0], `2`) || pwdaccountlockedtime[0] == '000001010000Z' || lower(nsaccountlock[0]) == 'true')"

  - id: groups
    fetchEntities:
      source: entries
      allowEmpty: true
      entity:
        type: ldap_entry
        class: Group
        where: objectclass[?regexIsMatch('(?i)^(group|groupOf(Unique)?Names|posixGroup)$', @)]
        key: *id
        name: cn[0]
        match: [email]
        properties: { email: "mail[0] || `null`" }

  - id: computers
    fetchEntities:
      source: entries
      allowEmpty: true
      entity:
        type: ldap_entry
        class: Host
        where: objectclass[?regexIsMatch('(?i)^(computer|device)$', @)]
        key: *id
        name: cn[0]
        match: [serial, mac, fqdn, hostname]
        properties:
          serial: serialnumber[0] || `null`
          mac: distinct(macaddress) || `null`
          fqdn: fqdn(dnshostname[0] || cn[0])
          hostname: hostname(dnshostname[0] || cn[0])
          ip: distinct(iphostnumber) || `null`
          os_name: operatingsystem[0] || `null`
          os_version: operatingsystemversion[0] || `null`
          os_product: os_release(operatingsystem[0], '').product || `null`
          os_cycle: os_release(operatingsystem[0], '').cycle || `null`

  # A member may lie outside the base.
  - id: members
    buildChildRelationships:
      forEach: ldap_entry
      predicate: member_of
      from:
        type: ldap_entry
        key: "[member, uniquemember, memberuid][].replace(lower(@), ', ', ',')"
        by: "[dn, uid[0]][].replace(lower(@), ', ', ',')"
        optional: true
