package conf

import "strings"

// SiteFile returns the name of the file in which people look for a key.
func SiteFile(key string) string {
	switch {
	case strings.HasPrefix(key, "mapred") || strings.HasPrefix(key, "yarn.app.mapreduce."):
		return mapredSite
	case strings.HasPrefix(key, "yarn.") || strings.HasPrefix(key, "bobbin."):
		return "yarn-site.xml"
	case strings.HasPrefix(key, "dfs."):
		return "hdfs-site.xml"
	default:
		return "core-site.xml"
	}
}

// HistoryAddressKey says where MapReduce's clients find the history server.
const HistoryAddressKey = "mapreduce.jobhistory.address"

// HistoryAddress returns the value of that key.
func HistoryAddress(r *Reader) string { return r.Address(HistoryAddressKey, loopback+":10020") }
