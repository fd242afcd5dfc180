package supervisor_test

import (
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
)

func TestDenialCoversWhatLiesBehindAPath(t *testing.T) {
	for rule, file := range map[string]string{
		"customers/":     "customers/.git/description",
		"link":           "link/list.txt",
		"link/*.txt":     "d[a]ta/list.txt",
		"TOP/alias/a.go": "a.go",
		"~/work/a.go":    "a.go",
	} {
		t.Run(rule, func(t *testing.T) {
			g := newGitBench(t)
			g.outside(`git init customers; mkdir 'd[a]ta'; ln -s 'd[a]ta' link; ln -s work $TOP/alias; ln -s $PWD ~/work
				echo hunter | tee customers/.git/description link/list.txt a.go`)
			reads := []string{`read_file {"path":"` + file + `"}`, `shell {"command":"cat '` + file + `'"}`}
			for _, read := range reads {
				g.works(read, "hunter")
			}
			g.addRule(policy.Deny, "path:"+strings.Replace(rule, "TOP", g.top, 1))
			for _, read := range reads {
				g.fails(read)
			}
			g.fails(`shell {"command":"echo x >'` + file + `'"}`)
			g.works(`git_status {}`)
		})
	}
}
