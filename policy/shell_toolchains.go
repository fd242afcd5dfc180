package policy

// toolchain classifies the forms of development tools that plainly read or
// write. Building and testing run the project's own code, and stay Unknown.
func (c *classifier) toolchain(name string, args words) (Class, bool) {
	switch name {
	case "git":
		return c.git(args), true
	case "go":
		return c.goTool(args), true
	case "gofmt", "goimports", "gofumpt":
		if args.has("-w") {
			return c.change(parse(args, "-r").operands...), true
		}
		return args.known(), true
	case "npm", "pnpm", "yarn":
		verbs := "install i ci add remove rm uninstall update upgrade init dedupe prune"
		return c.writesIf(among(verbs, args.first()) && !args.has("--dry-run -g --global --prefix")), true
	case "cargo":
		return c.writesIf(among("add remove fmt fix init update", args.first()) && !args.has("--check --dry-run")), true
	case "prettier", "eslint", "ruff":
		return c.writesIf(args.has("--write --fix")), true
	case "perl", "ruby":
		if a := parse(args, "-e -E -M -m -I -r"); a.has("-i") {
			return c.change(a.operands...), true
		}
	case "curl":
		return combine(Unknown, c.outputs(parse(args, "-o --output -H -d -X -u -A -w").get("-o --output"))), true
	}
	return Unknown, false
}

func (c *classifier) writesIf(writes bool) Class {
	if writes {
		return c.changeWorkDir()
	}
	return Unknown
}

func (c *classifier) goTool(args words) Class {
	switch args.first() {
	case "version", "doc", "help":
		return Read
	case "env":
		return combine(args.known(), readUnless(args.has("-w -u")))
	case "fmt", "get", "fix":
		return c.writesIf(!args.has("-n -diff"))
	case "mod", "work":
		return c.writesIf(among("init tidy vendor edit use sync", args.from(1).first()) && !args.has("-diff -json -print"))
	}
	return Unknown
}
