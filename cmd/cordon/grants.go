package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/supervisor"
)

// sandboxFlags are the settings that run and exec share.
func sandboxFlags() []cli.Flag {
	return []cli.Flag{
		setting("sandbox", "landlock", "the sandbox's `BACKEND`"),
		listSetting("allow-read", "let commands and file tools read `PATH`"),
		listSetting("allow-write", "let writing commands change `PATH`"),
		listSetting("allow-env", "pass on the variable `NAME`"),
		listSetting("allow-host", "let writing commands reach `HOST` through the proxy"),
		listSetting("secret", "treat files named `GLOB` as secret; !GLOB exempts"),
		setting("max-processes", "2048", "end a command that has over `N` processes"),
		setting("max-memory", "3/4 of the machine's", "end a command that uses over `SIZE` of memory, such as 512M"),
		setting("max-scratch", "32G", "end a command that fills scratch or the cache past `SIZE`"),
		setting("max-output", "1G", "end a command that prints over `SIZE`"),
	}
}

// listSetting may be repeated. Its variable is read by list, so that IsSet means the flag itself.
func listSetting(name, help string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, KeepSpace: true, Usage: help + " [$" + variable(name) + "]"}
}

// list returns a setting's values: the flag's, or else the variable's.
func list(c *cli.Context, name, flagSeparators, variableSeparators string) (values []string) {
	given, separators := c.StringSlice(name), flagSeparators
	if !c.IsSet(name) {
		given, separators = []string{os.Getenv(variable(name))}, variableSeparators
	}
	for _, text := range given {
		for value := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			// An empty path would be the working directory.
			if value = strings.TrimSpace(value); value != "" {
				values = append(values, value)
			}
		}
	}
	return values
}

func readGrants(c *cli.Context) (g supervisor.Grants, err error) {
	names := func(flag string) []string { return list(c, flag, ",", ",\n") }
	g = supervisor.Grants{Env: names("allow-env"), Hosts: names("allow-host"), Secrets: names("secret")}
	if g.Read, err = paths(c, "allow-read"); err == nil {
		g.Write, err = paths(c, "allow-write")
	}
	return g, err
}

func paths(c *cli.Context, name string) ([]string, error) {
	values := list(c, name, "", ",:\n")
	for i, value := range values {
		var err error
		if values[i], err = absolute(value); err != nil {
			return nil, usage(fmt.Errorf("--%s (%s): %w", name, variable(name), err), "")
		}
	}
	return values, nil
}

// absolute also expands ~, which a shell leaves alone after "=".
func absolute(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return filepath.Abs(path)
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, path[1:]), err
}

// requireWrite refuses a flag that a read-only command would ignore. A variable
// may stand for all commands, so it just does not apply.
func requireWrite(c *cli.Context, grants *supervisor.Grants) error {
	if c.Bool("write") {
		return nil
	}
	for _, name := range []string{"allow-host", "allow-write"} {
		if c.IsSet(name) {
			return usage(fmt.Errorf("--%s applies only to a writing command", name), "add --write")
		}
	}
	grants.Hosts, grants.Write = nil, nil
	return nil
}
