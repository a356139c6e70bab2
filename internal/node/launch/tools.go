package launch

// Bash returns the shell that containers' commands would run through.
func Bash() (string, error) { return findBash() }

// Java returns the JAVA_HOME that containers would be given, or "", and its major version, or 0.
func Java() (home string, version int) {
	home = javaHome()
	return home, javaVersion(home)
}
