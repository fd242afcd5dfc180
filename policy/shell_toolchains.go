package policy

import "strings"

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
	case "npm", "pnpm", "yarn", "bun":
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

// python classifies installing packages, which changes an environment and may need the network that only writers have.
func (c *classifier) python(name string, args words) (Class, bool) {
	switch verb := args.first(); strings.TrimRight(name, "0123456789.") {
	case "python":
		if module := args.from(1).first(); verb == "-m" && module != "python" {
			return c.python(module, args.from(2))
		}
	case "pip":
		return c.pip(args), true
	case "uv", "poetry", "pdm", "pipenv":
		if verb == "pip" {
			return c.pip(args.from(1)), true
		}
		return c.writesIf(among("add remove install uninstall sync lock update", verb) && !args.has("--dry-run --check -h --help")), true
	}
	return Unknown, false
}

func (c *classifier) pip(args words) Class {
	const folders = "-t --target --prefix --root -d --dest"
	a := parse(args, folders+" --python")
	if !among("install uninstall download sync", a.operands.first()) || a.has("--dry-run -h --help") {
		return Unknown
	}
	if targets := a.get(folders); len(targets) > 0 {
		return c.change(targets...)
	}
	return c.changeWorkDir()
}
