// Package render turns untrusted text into styled lines of a given width. The only
// escape sequences in its results are the theme's own, and no style outlasts its line.
package render

import "charm.land/lipgloss/v2"

// Theme holds the styles of the terminal UI. None sets the screen's background.
// The zero value styles nothing.
type Theme struct {
	Dim, Bold, Accent, Good, Warn, Bad lipgloss.Style
	// Alarm is for what must not be missed, and Selected for the row under the cursor.
	Alarm, Selected      lipgloss.Style
	Border, Code         lipgloss.Style
	Added, Removed, Hunk lipgloss.Style
}

// NewTheme returns the theme for a dark or a light background. Without colour it keeps to bold, faint and reverse.
func NewTheme(dark, colour bool) Theme {
	none := lipgloss.NewStyle()
	bold := none.Bold(true)
	if !colour {
		faint := none.Faint(true)
		return Theme{Dim: faint, Border: faint, Hunk: faint, Bold: bold, Accent: bold, Warn: bold, Bad: bold, Alarm: bold.Reverse(true), Selected: none.Reverse(true)}
	}
	pick := lipgloss.LightDark(dark)
	ink := func(onLight, onDark string) lipgloss.Style {
		return none.Foreground(pick(lipgloss.Color(onLight), lipgloss.Color(onDark)))
	}
	t := Theme{
		Bold: bold, Dim: ink("242", "246"), Border: ink("249", "240"), Code: ink("90", "180"), Hunk: ink("30", "73"),
		Accent: ink("26", "75"), Good: ink("28", "78"), Warn: ink("130", "214"), Bad: ink("160", "203"),
	}
	t.Added, t.Removed = t.Good, t.Bad
	t.Alarm, t.Selected = t.Bad.Bold(true).Reverse(true), t.Accent.Bold(true).Reverse(true)
	return t
}
