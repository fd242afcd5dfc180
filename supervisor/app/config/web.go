package config

import "fmt"

func parseWebOff(text string) (off bool, err error) {
	switch text {
	case "on", "true", "yes", "1":
		return false, nil
	case "off", "false", "no", "0":
		return true, nil
	}
	return true, fmt.Errorf("%q is neither on nor off", text)
}

func parseSearchService(name string) (string, error) {
	switch name {
	case "auto":
		return "", nil
	case "brave", "tavily", "searxng", "duckduckgo":
		return name, nil
	}
	return "", fmt.Errorf("unknown search service %q: use auto, brave, tavily, searxng or duckduckgo", name)
}
