package policy

const (
	gitReaders = `annotate blame cat-file check-attr check-ignore check-mailmap check-ref-format cherry count-objects
		describe diff diff-files diff-index diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev
		patch-id range-diff rev-list rev-parse shortlog show show-branch show-ref status var version whatchanged`
	gitWriters = `add am checkout cherry-pick commit commit-tree fetch filter-branch gc merge mv pack-refs prune pull
		push read-tree rebase repack reset restore revert rm switch update-index update-ref write-tree`
)

func (c *classifier) git(args words) Class {
	a := parseLeading(args, "-C -c --git-dir --work-tree --namespace")
	if len(a.operands) == 0 {
		return readUnless(!a.has("--version -v"))
	}
	if a.operands[0].dynamic {
		return Unknown
	}
	class := c.within(a.get("-C --git-dir"), func() Class { return c.gitCommand(a.operands[0].text, a.operands[1:]) })
	// Configuration can name programs to run.
	return combine(class, readUnless(a.has("-c --config-env --exec-path")))
}

func (c *classifier) gitCommand(name string, args words) Class {
	a := parse(args, "--output -m -e -S -G")
	switch {
	case len(args) == 1 && args.has("-h --help"):
		return Unknown
	case among(gitReaders, name):
		runs := a.has("--ext-diff --open-files-in-pager") || name == "grep" && a.has("-O")
		return combine(combine(args.known(), readUnless(runs)), c.outputs(a.get("--output")))
	case a.has("--dry-run"), a.has("-n") && among("add mv rm push prune", name):
		return Unknown
	case among(gitWriters, name):
		return c.changeWorkDir()
	case name == "init":
		return c.writeInto(parse(args, "-b --initial-branch").operands)
	case name == "clone":
		return c.writeInto(parse(args, "-b --branch --depth -o -c").operands.from(1))
	case name == "archive":
		return combine(args.known(), c.outputs(parse(args, "-o --output").get("-o --output")))
	case name == "config":
		return c.gitConfig(args)
	}
	switch reads, known := gitForm(name, args); {
	case !known:
		return Unknown
	case reads:
		return args.known()
	}
	return c.changeWorkDir()
}

// gitForm tells the reading forms of the subcommands that have both kinds.
func gitForm(name string, args words) (reads, known bool) {
	a := parse(args, "--sort --format")
	verb := a.operands.first()
	const filters = "-l --list --contains --no-contains --merged --no-merged --points-at"
	switch name {
	case "branch":
		changes := a.has("-d -D -m -M -c -C -u --delete --move --copy --set-upstream-to --unset-upstream --edit-description")
		return !changes && (len(a.operands) == 0 || a.has(filters)), true
	case "tag":
		return !a.has("-d --delete") && (len(a.operands) == 0 || a.has(filters+" -n -v --verify")), true
	case "stash":
		return among("list show", args.first()), true
	case "remote", "worktree", "notes", "submodule", "sparse-checkout":
		return verb == "" || among("list show get-url status summary", verb), verb != "foreach"
	case "reflog":
		return !among("expire delete drop", verb), true
	case "clean":
		return a.has("-n"), true
	case "apply":
		return a.has("--check --stat --numstat --summary") && !a.has("--apply"), true
	case "symbolic-ref":
		return len(a.operands) < 2 && !a.has("-d --delete"), true
	case "hash-object":
		return !a.has("-w"), true
	case "format-patch":
		return a.has("--stdout"), !a.has("-o --output-directory")
	}
	return false, false
}

func (c *classifier) gitConfig(args words) Class {
	a := parse(args, "-f --file --type --default --blob")
	verb := a.operands.first()
	changes := a.has("--unset --unset-all --add --replace-all --remove-section --rename-section -e --edit") ||
		among("set unset edit remove-section rename-section", verb)
	gets := a.has("--get --get-all --get-regexp --get-urlmatch -l --list") || among("get list", verb)
	switch {
	case !changes && (gets || len(a.operands) < 2):
		return args.known()
	case a.has("--global"): // in $HOME, which is scratch space
		return Unknown
	}
	return c.writeInto(a.get("-f --file"))
}
