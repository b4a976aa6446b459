"""Every public model, method and function beside its fastest peer, or a stated baseline where it has none."""
