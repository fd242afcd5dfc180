package bench

import (
	"fmt"
	"testing"
	"time"
)

func TestView(t *testing.T) {
	const pairs, mark, batch = 61, 8, 50
	with, without := newProject(t), newProject(t)
	with.env, without.env = []string{"CORDON_NAMESPACES=on"}, []string{"CORDON_NAMESPACES=off"}
	for _, flag := range []string{"--write=false", "--write"} {
		start := []string{*cordon, "exec", flag, "--", "/bin/true"}
		var added []float64
		for range pairs {
			added = append(added, (with.process(start...)()-without.process(start...)()).Seconds()*1000)
		}
		median := quantile(added, 0.5)
		fmt.Fprintf(table, "what the view adds to exec %s\t\t%.1f ms\t\t\t%.1f-%.1f\t%d\t%d ms\t%s\n",
			flag, median, quantile(added, 0.25), quantile(added, 0.75), pairs, mark, verdict(median, mark))
	}
	row{"a shell call of true in the view", "without", 1.05}.compare(9, with.call(batch, shell("true", false)), without.call(batch, shell("true", false)))
}

// againstNoSecret times a writing command in a fresh repository that has a secret, whose reads the gate judges, and in one that has none.
func (r row) againstNoSecret(t *testing.T, prepare, command string) {
	side := func(file string) func() time.Duration {
		return func() time.Duration {
			return repository(t, "echo API_KEY=Zx81kQ77pL > "+file+"; "+prepare).call(1, shell(command, true))()
		}
	}
	r.compare(installPairs, side(".env"), side("plain"))
}

func TestSecretBuild(t *testing.T) {
	const program = `echo 'module hello' > go.mod; echo 'package main; import "fmt"; func main() { fmt.Println(1) }' > main.go`
	row{"a cold go build beside a secret", "without", 1.1}.againstNoSecret(t, program, `GOCACHE=$(mktemp -d) CGO_ENABLED=0 go build -o hello .`)
}
