# Reads a table of PostgreSQL. psql finds the database by PGHOST, PGDATABASE and its other variables.
id: racks
steps:
  - id: racks
    fetchEntities:
      command: { run: [psql, --no-psqlrc, --csv, -c, "SELECT * FROM rack"], format: csv }
      entity: { type: rack, key: id, name: name, types: { units: Integer, is_full: Boolean } }
