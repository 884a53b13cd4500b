# yaml-language-server: $schema=../../integration.schema.json
# Runs a connector on a server, every hour.
id: aws
use: aws
with: { region: [us-east-1, eu-west-1] }
schedule: "0 * * * *"
