package cases

sees_every_fact if {
	input.tool == {"name": "issue_refund", "server": "shop"}
	input.args.amount == 5
	input.context.region == "eu"
	[input.user, input.run, input.tenant] == ["u1", "r1", "acme"]
}

undefined if input.args.missing

default deny_over_100 := true

deny_over_100 := false if input.args.amount > 100

default converted := true

converted := false if to_number(input.args.amount) > 100

conflicting := true if input.args.amount > 0

conflicting := false if input.args.amount > 1
