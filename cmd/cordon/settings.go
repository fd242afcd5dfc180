package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
)

// setting is a flag with its CORDON_* variable. Values stay strings until
// readSettings, so that a bad one gets the same message from either source.
func setting(name, fallback, help string) cli.Flag {
	return &cli.StringFlag{Name: name, EnvVars: []string{variable(name)}, DefaultText: fallback, Usage: help}
}

func variable(flag string) string {
	return "CORDON_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func jsonFlag(help string) cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: help, DisableDefaultText: true}
}

// readSettings checks the settings that the command has. One that is absent or
// empty keeps the supervisor's default.
func readSettings(c *cli.Context) (supervisor.Options, error) {
	var o supervisor.Options
	for _, s := range []struct {
		name  string
		parse func(string) error
	}{
		{"sandbox", checkBackend},
		{"mode", func(v string) (err error) { o.Mode, err = policy.ParseMode(v); return err }},
		{"timeout", duration(&o.Limits.Timeout)},
		{"max-turns", count(&o.Limits.Turns)},
		{"max-parallel", count(&o.Limits.Parallel)},
		{"max-calls", count(&o.Limits.Calls)},
		{"max-dispatches", count(&o.Limits.Dispatches)},
		{"max-result-bytes", count(&o.Limits.ResultBytes)},
		{"max-processes", count(&o.Limits.Command.Processes)},
		{"max-memory", size(&o.Limits.Command.Memory)},
		{"max-scratch", size(&o.Limits.Command.Scratch)},
		{"max-output", size(&o.Limits.Command.Output)},
	} {
		value := strings.TrimSpace(c.String(s.name))
		if value == "" {
			continue
		}
		if err := s.parse(value); err != nil {
			return o, usage(fmt.Errorf("--%s (%s): %w", s.name, variable(s.name), err), "")
		}
	}
	var err error
	o.Grants, err = readGrants(c)
	return o, err
}

func checkBackend(value string) error {
	if value != "landlock" {
		return fmt.Errorf("unknown sandbox %q; use landlock", value)
	}
	return nil
}

func count(into *int) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseInt(value, 10, 32)
		if errors.Is(err, strconv.ErrRange) && n > 0 {
			return fmt.Errorf("%s is too large; the most is %d", value, n)
		}
		if err != nil || n < 1 {
			return fmt.Errorf("%q is not a whole number of 1 or more", value)
		}
		*into = int(n)
		return nil
	}
}

func size(into *int64) func(string) error {
	return func(value string) error {
		var bytes float64
		if m := regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])(?:I?B)?|B)?$`).FindStringSubmatch(strings.ToUpper(value)); m != nil {
			n, _ := strconv.ParseFloat(m[1], 64) // too many digits give infinity
			bytes = math.Ldexp(n, 10*strings.Index(" KMGT", m[2]))
		}
		if bytes < 1 || bytes > 1<<60 {
			return fmt.Errorf("%q is not a size such as 4096, 512M or 1.5G, from 1 byte to 1048576T", value)
		}
		*into = int64(bytes)
		return nil
	}
}

func duration(into *time.Duration) func(string) error {
	return func(value string) (err error) {
		if *into, err = time.ParseDuration(value); err != nil || *into <= 0 {
			return fmt.Errorf("%q is not a positive duration with a unit, such as 90s or 10m", value)
		}
		return nil
	}
}
