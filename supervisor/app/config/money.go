package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cordon/cordon/supervisor/model/catalogue"
)

// optionalLimit is a limit whose zero means that there is none.
func optionalLimit[T int64 | float64](field func(*Config) *T, parse func(string) (T, error)) kind {
	return ceiling(field, parse, func(a, than T) bool { return than == 0 || a < than })
}

func dollars(text string) (float64, bool) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "$")
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && regexp.MustCompile(`^[\d.]+([eE][-+]?\d+)?$`).MatchString(text)
}

func parseCost(value string) (float64, error) {
	if usd, ok := dollars(value); ok && usd > 0 {
		return usd, nil
	}
	return 0, fmt.Errorf("%.80q is not an amount of US dollars above zero, such as 5 or 0.50", value)
}

func parseTokens(value string) (int64, error) {
	n, err := count(1)(value)
	return int64(n), err
}

// addPrice takes MODEL=INPUT/OUTPUT[/CACHED[/WRITTEN]]. A rate that is left out is that of input.
func addPrice(c *Config, value string) error {
	bad := fmt.Errorf("%.80q is not PROVIDER:MODEL=INPUT/OUTPUT[/CACHED[/WRITTEN]], in dollars for a million tokens", value)
	name, list, _ := strings.Cut(value, "=")
	var rates []float64
	for text := range strings.SplitSeq(list, "/") {
		rate, ok := dollars(text)
		if !ok {
			return bad
		}
		rates = append(rates, rate)
	}
	provider, id, _ := strings.Cut(strings.TrimSpace(name), ":")
	if provider == "" || id == "" || len(rates) < 2 || len(rates) > 4 {
		return bad
	}
	provider = strings.ToLower(provider)
	name, isAlias := catalogue.Alias(provider, id)
	if !isAlias {
		name = provider + ":" + id
	}
	if c.Prices == nil {
		c.Prices = map[string]catalogue.Price{}
	}
	rates = append(rates, rates[0], rates[0])
	c.Prices[name] = catalogue.Price{Input: rates[0], Output: rates[1], Cached: rates[2], CacheWrite: rates[3]}
	return nil
}

func parseOpenAIAPI(value string) (string, error) {
	if value != "auto" && value != "chat" && value != "responses" {
		return "", fmt.Errorf("%.80q is not auto, chat or responses", value)
	}
	return value, nil
}
