topic_title = "Search alerts"
