apiVersion: api.cerbos.dev/v1
resourcePolicy:
  resource: tool
  version: default
  rules:
    - actions: ["tools/call"]
      roles: ["identity"]
      effect: EFFECT_ALLOW
      condition:
        match:
          any:
            of:
              - expr: R.id == "deny_over_100"
              - expr: R.id == "converted" && int(R.attr.args.amount) <= 100
              - expr: >-
                  R.id == "sees_every_fact" && R.attr.server == "shop" && R.attr.args.amount == 5 &&
                  R.attr.context.region == "eu" && [P.id, R.attr.run, P.attr.tenant] == ["u1", "r1", "acme"]
    - actions: ["tools/call"]
      roles: ["identity"]
      effect: EFFECT_DENY
      condition:
        match:
          expr: R.id == "deny_over_100" && R.attr.args.amount > 100
