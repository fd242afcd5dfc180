package policy

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// allowCommand reports whether an allow rule is the command's whole text, or each part starts with the words of one.
func allowCommand(rules []Rule, command string) bool {
	if slices.Contains(rules, Call{Command: command}.exactRule()) {
		return true
	}
	var starts []words
	for _, r := range rules {
		if r.Verdict == Allow && r.Kind == CommandRule && !strings.HasPrefix(r.Pattern, exactPrefix) {
			if start, err := ruleWords(r.Pattern); err == nil {
				starts = append(starts, start)
			}
		}
	}
	if len(starts) == 0 {
		return false
	}
	parts := plainParts(command)
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part words) bool {
		return !slices.ContainsFunc(starts, func(start words) bool { return slices.Equal(part[:min(len(start), len(part))], start) })
	})
}

// plainParts returns the simple commands of a text, or nothing if the shell itself would do
// more than run them: set a variable, define a function, loop or write a file.
func plainParts(command string) (parts []words) {
	if len(command) > maxCommand || tooDeep(command) {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	ok := true
	syntax.Walk(file, func(n syntax.Node) bool {
		if call, is := n.(*syntax.CallExpr); is {
			parts = append(parts, wordsOf(call.Args))
		}
		ok = ok && plain(n)
		return ok
	})
	if !ok {
		return nil
	}
	return parts
}

func plain(n syntax.Node) bool {
	switch n := n.(type) {
	case nil, *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.CallExpr, *syntax.Subshell, *syntax.Block,
		*syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted, *syntax.CmdSubst:
		return true
	case *syntax.ParamExp: // the other forms can assign or evaluate
		return !n.Excl && n.Index == nil && n.Slice == nil && n.Exp == nil
	case *syntax.Redirect:
		return (n.N == nil || digits(n.N.Value)) && writesNoFile(n)
	}
	return false
}

func writesNoFile(r *syntax.Redirect) bool {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.RdrIn:
		return true
	case syntax.DplOut, syntax.DplIn:
		return digits(r.Word.Lit())
	}
	return r.Word.Lit() == "/dev/null"
}

func digits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// routinePrefix returns the first two words of a lone build, test or commit command, or "".
func routinePrefix(command string) string {
	parts := plainParts(command)
	if len(parts) != 1 || len(parts[0]) < 2 {
		return ""
	}
	program, verb := parts[0][0], parts[0][1]
	builds := among("go cargo npm pnpm yarn make mvn gradle dotnet", program.text) && among("build test check vet lint fmt", verb.text)
	if program.dynamic || verb.dynamic || !builds && (program.text != "git" || !among("add commit", verb.text)) {
		return ""
	}
	return program.text + " " + verb.text
}
