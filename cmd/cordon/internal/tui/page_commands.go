package tui

func pageCommands() []command { return nil }
