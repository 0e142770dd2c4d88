"""The web service: files by POST and live streams by WebSocket. docs/web-service.md is its manual."""
