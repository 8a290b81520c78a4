"""Networks, geometry and the training loop. Nothing here touches a file or a service."""
