//go:build !linux

package config

func defaultMemory() int64 { return 0 }
