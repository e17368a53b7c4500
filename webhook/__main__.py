from webhook.cli.launch import gangkeeper

gangkeeper("gangkeeper")
