package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor"
)

const savedHeader = "# Rules saved at approval prompts. Delete one to take it back.\n" +
	"# Cordon rewrites this file, so keep comments in config.toml.\n"

func savedRulesPath(p supervisor.Project) string { return filepath.Join(p.TrustDir(), "rules.toml") }

// SaveRule adds a rule to those of the project. Concurrent callers lose no rule,
// and a crash leaves the old file or the new.
func SaveRule(p supervisor.Project, rule policy.Rule) error {
	path := savedRulesPath(p)
	if err := os.MkdirAll(p.TrustDir(), 0o700); err != nil {
		return err
	}
	// The lock has a file of its own, because the rules' file is replaced.
	lock, err := lockedfile.OpenFile(path+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	var saved Config
	if err := saved.takeFile(path, ruleLists); err != nil || slices.Contains(saved.Rules, rule) {
		return err
	}
	// A rule that reads back as another, or not at all, would grant what was not approved or stop every run.
	if back, err := policy.ParseRule(rule.Verdict, rule.String()); err != nil || back != rule || !utf8.ValidString(rule.Pattern) {
		return errors.Join(fmt.Errorf("%.80q cannot be written as a rule", rule), err)
	}
	data, err := encodeRules(append(saved.Rules, rule))
	if err != nil {
		return err
	}
	if len(data) > maxFileBytes {
		return fmt.Errorf("%s would pass the limit of %d KiB; delete some rules", path, maxFileBytes>>10)
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(p.TrustDir()))
}

func encodeRules(rules []policy.Rule) ([]byte, error) {
	var file struct {
		Version int `toml:"version"`
		Rules   struct {
			Allow []string `toml:"allow,multiline,omitempty"`
			Ask   []string `toml:"ask,multiline,omitempty"`
			Deny  []string `toml:"deny,multiline,omitempty"`
		} `toml:"rules"`
	}
	file.Version = formatVersion
	lists := map[policy.Verdict]*[]string{policy.Allow: &file.Rules.Allow, policy.Ask: &file.Rules.Ask, policy.Deny: &file.Rules.Deny}
	for _, rule := range rules {
		*lists[rule.Verdict] = append(*lists[rule.Verdict], rule.String())
	}
	data, err := toml.Marshal(file)
	return append([]byte(savedHeader), data...), err
}
